// The operations of src/graph/expression.h on integers, as src/backend/integers.cpp defines them. One shader serves
// every type: the parameters `bits` and `is_signed` say how results wrap around.

alias Quad = Longs;

// The lanes that hold elements. What the others divide by is no fault.
var<private> live_lanes: vec4<bool>;

fn choose(condition: vec4<bool>, if_true: Quad, if_false: Quad) -> Quad {
    return choose_longs(condition, if_true, if_false);
}
fn lane(a: Quad, i: i32) -> Quad { return Longs(vec4u(a.low[i]), vec4u(a.high[i])); }
fn of_flags(flags: vec4<bool>) -> Quad { return Longs(vec4u(flags), vec4u()); }
fn wrap(a: Quad) -> Quad { return wrapped(a, p.bits, p.is_signed != 0); }
fn is_negative(a: Quad) -> vec4<bool> { return has_sign_bit(a) & vec4(p.is_signed != 0); }
fn magnitude(a: Quad) -> Quad { return choose(is_negative(a), negated(a), a); }
fn is_equal(a: Quad, b: Quad) -> vec4<bool> { return (a.low == b.low) & (a.high == b.high); }

fn is_below(a: Quad, b: Quad) -> vec4<bool> { return select((a.high < b.high), (a.low < b.low), a.high == b.high); }
fn is_less(a: Quad, b: Quad) -> vec4<bool> { return is_below(a, b) != (is_negative(a) != is_negative(b)); }
fn outranks(a: Quad, b: Quad) -> vec4<bool> { return is_less(b, a); }

fn plus(a: Quad, b: Quad) -> Quad {
    let low = a.low + b.low;
    return Longs(low, a.high + b.high + vec4u(low < a.low));
}

// The upper word of the product of the lower words comes from their halves.
fn times(a: Quad, b: Quad) -> Quad {
    const HALF = vec4u(16);
    const MASK = vec4u(0xffff);
    let first = (a.low >> HALF) * (b.low & MASK) + (((a.low & MASK) * (b.low & MASK)) >> HALF);
    let second = (a.low & MASK) * (b.low >> HALF) + (first & MASK);
    let carried = (a.low >> HALF) * (b.low >> HALF) + (first >> HALF) + (second >> HALF);
    return Longs(a.low * b.low, carried + a.low * b.high + a.high * b.low);
}

// Moves the bits up by one, and puts `last` into the lowest.
fn shifted_in(a: Quad, last: vec4<bool>) -> Quad {
    return Longs(2 * a.low + vec4u(last), 2 * a.high + (a.low >> vec4u(31)));
}

fn scalar_neg(a: Quad) -> Quad { return wrap(negated(a)); }
fn scalar_abs(a: Quad) -> Quad { return wrap(magnitude(a)); }
fn scalar_detach(a: Quad) -> Quad { return a; }
fn scalar_add(a: Quad, b: Quad) -> Quad { return wrap(plus(a, b)); }
fn scalar_sub(a: Quad, b: Quad) -> Quad { return wrap(plus(a, negated(b))); }
fn scalar_mul(a: Quad, b: Quad) -> Quad { return wrap(times(a, b)); }
fn scalar_min(a: Quad, b: Quad) -> Quad { return choose(is_less(b, a), b, a); }
fn scalar_max(a: Quad, b: Quad) -> Quad { return choose(is_less(a, b), b, a); }
fn scalar_less(a: Quad, b: Quad) -> Quad { return of_flags(is_less(a, b)); }
fn scalar_equal(a: Quad, b: Quad) -> Quad { return of_flags(is_equal(a, b)); }
fn scalar_select(a: Quad, b: Quad, c: Quad) -> Quad { return choose(is_nonzero(a), b, c); }
fn scalar_clamp(a: Quad, b: Quad, c: Quad) -> Quad { return scalar_min(scalar_max(a, b), c); }

#if DIVIDES
#include faults

// Long division, a bit at a time. The bits of the quotient take the place of the dividend's.
fn scalar_div(a: Quad, b: Quad) -> Quad {
    if (any(live_lanes & !is_nonzero(b))) { report_fault(DIVISION_BY_ZERO, Longs()); }
    let divisor = magnitude(b);
    var digits = magnitude(a);
    var remainder = Longs();
    for (var bit = 0; bit < 64; bit++) {
        let overflows = has_sign_bit(remainder);
        remainder = shifted_in(remainder, has_sign_bit(digits));
        let fits = overflows | !is_below(remainder, divisor);
        remainder = choose(fits, plus(remainder, negated(divisor)), remainder);
        digits = shifted_in(digits, fits);
    }
    return wrap(choose(is_negative(a) != is_negative(b), negated(digits), digits));
}
#end

// A negative power is 1 / a^-b, rounded towards zero.
fn scalar_pow(a: Quad, b: Quad) -> Quad {
    let one = of_flags(vec4(true));
    var power = one;
    var exponent = b;
    for (var bit = 0; bit < 64; bit++) {
        power = times(power, power);
        power = choose(has_sign_bit(exponent), times(power, a), power);
        exponent = shifted_in(exponent, vec4(false));
    }
    return wrap(choose(is_negative(b) & !is_equal(magnitude(a), one), Longs(), power));
}
