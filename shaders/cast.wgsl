// Converts between element types, as src/graph/element_type.h does. `p.bits` and `p.is_signed` describe the result, or
// the source if the result is a float.

fn to_float(a: Longs) -> vec4f {
    let is_negative = has_sign_bit(a) & vec4(p.is_signed != 0);
    let size = choose_longs(is_negative, negated(a), a);
    let value = vec4f(size.high) * 0x1p32f + vec4f(size.low);
    return select(value, -value, is_negative);
}

// From the float's bits, since WGSL converts only what fits in 32 bits.
fn to_integer(a: vec4f) -> Longs {
    if (p.bits == 1) { return Longs(vec4u(magnitude_bits(a) != vec4u()), vec4u()); }
    let exponent = vec4i(magnitude_bits(a) >> vec4u(23)) - 127;
    // The digits, with the leading one in the top bit of 64, are moved down to their place.
    let digits = (bits_of(a) << vec4u(8)) | vec4u(0x80000000u);
    let moved = digits >> vec4u((31 - exponent) & vec4i(31));
    let below = (digits << vec4u((exponent - 32) & vec4i(31))) * 2;
    var size = choose_longs(exponent >= vec4i(32), Longs(below, moved), Longs(moved, vec4u()));
    size = choose_longs((exponent < vec4i()) | is_nan(a), Longs(), size);

    let is_negative = bits_of(a) >= vec4u(0x80000000u);
    let may_use_sign_bit = !is_negative & vec4(p.bits == 64 && p.is_signed == 0);
    let is_too_large = (exponent >= 63 + vec4i(may_use_sign_bit)) & !is_nan(a);
    let largest = Longs(vec4u(0xffffffffu), select(vec4u(0x7fffffffu), vec4u(0xffffffffu), may_use_sign_bit));
    let of_negative = choose_longs(is_too_large, Longs(vec4u(), vec4u(0x80000000u)), negated(size));
    return choose_longs(is_negative, of_negative, choose_longs(is_too_large, largest, size));
}

fn run(invocation: i32) {
    let index = 4 * invocation;
#if TO_FLOAT
    let converted = to_float(source(index));
#elif FROM_FLOAT
    let converted = wrapped(to_integer(source(index)), p.bits, p.is_signed != 0);
#else
    let converted = wrapped(source(index), p.bits, p.is_signed != 0);
#end
    store_result0(index, 4, converted);
}
