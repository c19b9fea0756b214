// The operations of src/graph/expression.h on floats. WGSL leaves min, max, log, sqrt and pow undefined for a NaN or
// outside their domains, and drivers compute tanh from exponentials that overflow, so each spells its cases out.

alias Quad = vec4f;

const ZERO = vec4f(0);
const ONE = vec4f(1);

fn choose(condition: vec4<bool>, if_true: Quad, if_false: Quad) -> Quad { return select(if_false, if_true, condition); }
fn lane(a: Quad, i: i32) -> Quad { return vec4f(a[i]); }
fn keep_nan(a: Quad, otherwise: Quad) -> Quad { return choose(is_nan(a), a, otherwise); }
fn is_less(a: Quad, b: Quad) -> vec4<bool> { return (a < b) & !is_nan(a) & !is_nan(b); }
fn is_equal(a: Quad, b: Quad) -> vec4<bool> { return (a == b) & !is_nan(a) & !is_nan(b); }

// Whether `a` comes before `b` in a descending order in which a NaN is largest.
fn outranks(a: Quad, b: Quad) -> vec4<bool> { return is_less(b, a) | (is_nan(a) & !is_nan(b)); }

fn scalar_neg(a: Quad) -> Quad { return -a; }
fn scalar_abs(a: Quad) -> Quad { return abs(a); }
fn scalar_floor(a: Quad) -> Quad { return floor(a); }
fn scalar_detach(a: Quad) -> Quad { return a; }
fn scalar_add(a: Quad, b: Quad) -> Quad { return a + b; }
fn scalar_sub(a: Quad, b: Quad) -> Quad { return a - b; }
fn scalar_mul(a: Quad, b: Quad) -> Quad { return a * b; }
fn scalar_min(a: Quad, b: Quad) -> Quad { return choose(is_less(b, a), b, a); }
fn scalar_max(a: Quad, b: Quad) -> Quad { return choose(is_less(a, b), b, a); }
fn scalar_less(a: Quad, b: Quad) -> Quad { return vec4f(is_less(a, b)); }
fn scalar_equal(a: Quad, b: Quad) -> Quad { return vec4f(is_equal(a, b)); }
fn scalar_select(a: Quad, b: Quad, c: Quad) -> Quad { return choose(magnitude_bits(a) != vec4u(), b, c); }
fn scalar_clamp(a: Quad, b: Quad, c: Quad) -> Quad { return scalar_min(scalar_max(a, b), c); }
fn scalar_sqrt(a: Quad) -> Quad { return keep_nan(a, choose(a < ZERO, not_a_number(), sqrt(a))); }

// GPUs multiply by a reciprocal, so 21 / 7 may fall just short of 3, which a floor would then turn into 2.
fn scalar_div(a: Quad, b: Quad) -> Quad {
    let estimate = a / b;
    let whole = round(estimate);
    return choose((bits_of(whole * b) == bits_of(a)) & (magnitude_bits(whole) != vec4u()), whole, estimate);
}

// Outside these bounds the result is not a normal float.
fn scalar_exp(a: Quad) -> Quad {
    let bounded = choose(a < vec4f(-87.4), ZERO, exp(a));
    return keep_nan(a, choose(a > vec4f(88.73), infinity(), bounded));
}

fn scalar_log(a: Quad) -> Quad {
    let of_positive = choose(is_infinite(a), a, log(a));
    return keep_nan(a, choose(a < ZERO, not_a_number(), choose(a == ZERO, minus_infinity(), of_positive)));
}

fn scalar_sigmoid(a: Quad) -> Quad {
    let decay = scalar_exp(-abs(a));
    return choose(a < ZERO, decay, ONE) / (1 + decay);
}

// Near zero, `1 - decay` loses its digits to cancellation, so the Taylor series takes over.
fn scalar_tanh(a: Quad) -> Quad {
    let decay = scalar_exp(-2 * abs(a));
    let s = a * a;
    let series = a * (1 + s * (-1.0 / 3 + s * (2.0 / 15 + s * (-17.0 / 315 + s * (62.0 / 2835)))));
    return choose(s < vec4f(0.09), series, sign(a) * (1 - decay) / (1 + decay));
}

// Abramowitz and Stegun's formula 7.1.26, within 1.5e-7; near zero the Taylor series, for a small relative error.
fn scalar_erf(a: Quad) -> Quad {
    let s = a * a;
    let t = 1 / (1 + 0.3275911 * abs(a));
    let tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let series = 1 + s * (-1.0 / 3 + s * (0.1 + s * (-1.0 / 42 + s * (1.0 / 216 - s / 1320))));
    return choose(s < vec4f(0.25), 1.1283791671 * a * series, sign(a) * (1 - tail * scalar_exp(-s)));
}

// For a whole b between -32 and 32, by repeated squaring. Through a logarithm, 10 cubed would fall short of 1000.
fn whole_power(a: Quad, b: Quad) -> Quad {
    let exponent = vec4i(min(abs(b), vec4f(31)));
    var power = ONE;
    var square = a;
#for BIT 5
    power = choose((exponent & vec4i(1 << $BIT)) != vec4i(), power * square, power);
    square *= square;
#end
    return choose(b < ZERO, 1 / power, power);
}

fn scalar_pow(a: Quad, b: Quad) -> Quad {
    let size = choose(is_equal(abs(a), ONE), ONE, scalar_exp(b * scalar_log(abs(a))));
    let of_negative = choose(floor(0.5 * b) == 0.5 * b, size, -size);
    let of_fraction = choose(is_infinite(a), size, not_a_number());
    let general = choose(is_less(a, ZERO), choose(floor(b) == b, of_negative, of_fraction), size);
    return choose(is_equal(clamp(floor(b), vec4f(-31), vec4f(31)), b), whole_power(a, b), general);
}
