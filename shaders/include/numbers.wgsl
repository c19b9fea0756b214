// What WGSL lacks: infinities, NaNs and 64-bit integers.
//
// A compiler may assume that every float is finite, and then drops `x != x` or turns a comparison and a choice into
// `max`, which loses a NaN. So these values are told by their bits, and are made from a parameter, whose value the
// compiler cannot see.

fn bits_of(a: vec4f) -> vec4u { return bitcast<vec4u>(a); }
fn magnitude_bits(a: vec4f) -> vec4u { return bits_of(a) & vec4u(0x7fffffffu); }
fn sign_bits(a: vec4f) -> vec4u { return bits_of(a) & vec4u(0x80000000u); }
fn is_nan(a: vec4f) -> vec4<bool> { return magnitude_bits(a) > vec4u(0x7f800000u); }
fn is_infinite(a: vec4f) -> vec4<bool> { return magnitude_bits(a) == vec4u(0x7f800000u); }
fn is_minus_infinity(a: vec4f) -> vec4<bool> { return bits_of(a) == vec4u(0xff800000u); }
fn infinity() -> vec4f { return bitcast<vec4f>(vec4i(p.infinity_bits)); }
fn minus_infinity() -> vec4f { return bitcast<vec4f>(vec4u(u32(p.infinity_bits) | 0x80000000u)); }
fn not_a_number() -> vec4f { return bitcast<vec4f>(vec4i(p.infinity_bits | 0x400000)); }

// A conversion may turn these into the largest half, which would hide the overflow. They are stored as infinities.
fn overflows_a_half(a: vec4f) -> vec4<bool> { return (magnitude_bits(a) > bits_of(vec4f(65504))) & !is_nan(a); }

// Four integers of any type, in 64 bits each, as the engine computes them.
struct Longs { low: vec4u, high: vec4u }

fn choose_longs(condition: vec4<bool>, if_true: Longs, if_false: Longs) -> Longs {
    return Longs(select(if_false.low, if_true.low, condition), select(if_false.high, if_true.high, condition));
}

fn is_nonzero(a: Longs) -> vec4<bool> { return (a.low | a.high) != vec4u(); }
fn has_sign_bit(a: Longs) -> vec4<bool> { return a.high >= vec4u(0x80000000u); }
fn negated(a: Longs) -> Longs { return Longs(vec4u() - a.low, ~a.high + vec4u(a.low == vec4u())); }

// As wrap_integer in src/graph/element_type.h. A boolean has one bit.
fn wrapped(a: Longs, bits: i32, is_signed: bool) -> Longs {
    if (bits == 64) { return a; }
    if (bits == 1) { return Longs(vec4u(is_nonzero(a)), vec4u()); }
    let unused = vec4u(u32(32 - bits));
    let raised = a.low << unused;
    if (!is_signed) { return Longs(raised >> unused, vec4u()); }
    let low = bitcast<vec4i>(raised) >> unused;
    return Longs(bitcast<vec4u>(low), bitcast<vec4u>(low >> vec4u(31)));
}
