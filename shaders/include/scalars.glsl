// The operations of graph/expression.h. GLSL leaves min, max, log, sqrt and pow undefined for NaN or outside their
// domains, and drivers compute tanh from exponentials that overflow, so each of these spells its cases out.

#define NAN vec4(uintBitsToFloat(0x7fc00000u))
#define INFINITY vec4(uintBitsToFloat(0x7f800000u))
const vec4 ZERO = vec4(0.0);
const vec4 ONE = vec4(1.0);

// Tests the bits, because compilers that assume finite numbers drop isnan(). Mesa also turns a comparison and a select
// into max(), which drops a NaN.
bvec4 is_nan(vec4 a) { return greaterThan(floatBitsToUint(a) & 0x7fffffffu, uvec4(0x7f800000u)); }
vec4 keep_nan(vec4 a, vec4 result) { return choose(is_nan(a), a, result); }

// The larger of the two; a NaN in either wins.
vec4 largest(vec4 a, vec4 b) { return keep_nan(a, keep_nan(b, max(a, b))); }

vec4 from_bytes(vec4 normalised) { return floor(normalised * 255.0 + 0.5); }

vec4 scalar_neg(vec4 a) { return -a; }
vec4 scalar_abs(vec4 a) { return abs(a); }
vec4 scalar_floor(vec4 a) { return floor(a); }
vec4 scalar_detach(vec4 a) { return a; }
vec4 scalar_add(vec4 a, vec4 b) { return a + b; }
vec4 scalar_sub(vec4 a, vec4 b) { return a - b; }
vec4 scalar_mul(vec4 a, vec4 b) { return a * b; }
vec4 scalar_div(vec4 a, vec4 b) { return a / b; }
vec4 scalar_min(vec4 a, vec4 b) { return keep_nan(a, choose(lessThan(b, a), b, a)); }
vec4 scalar_max(vec4 a, vec4 b) { return keep_nan(a, choose(lessThan(a, b), b, a)); }
vec4 scalar_less(vec4 a, vec4 b) { return vec4(lessThan(a, b)); }
vec4 scalar_equal(vec4 a, vec4 b) { return vec4(equal(a, b)); }
vec4 scalar_select(vec4 a, vec4 b, vec4 c) { return choose(equal(a, ZERO), c, b); }
vec4 scalar_clamp(vec4 a, vec4 b, vec4 c) { return scalar_min(scalar_max(a, b), c); }
vec4 scalar_sqrt(vec4 a) { return choose(lessThan(a, ZERO), NAN, sqrt(a)); }

// Outside these bounds the result is not a normal float.
vec4 scalar_exp(vec4 a) {
    vec4 result = choose(lessThan(a, vec4(-87.4)), ZERO, exp(a));
    return keep_nan(a, choose(greaterThan(a, vec4(88.73)), INFINITY, result));
}

vec4 scalar_log(vec4 a) {
    vec4 result = choose(equal(a, ZERO), -INFINITY, log(a));
    result = choose(equal(a, INFINITY), a, result);
    return keep_nan(a, choose(lessThan(a, ZERO), NAN, result));
}

vec4 scalar_sigmoid(vec4 a) {
    vec4 decay = scalar_exp(-abs(a));
    return choose(lessThan(a, ZERO), decay, ONE) / (1.0 + decay);
}

// Near zero, `1 - decay` loses its digits to cancellation, so the Taylor series takes over.
vec4 scalar_tanh(vec4 a) {
    vec4 decay = scalar_exp(-2.0 * abs(a));
    vec4 s = a * a;
    vec4 series = a * (1.0 + s * (-1.0 / 3.0 + s * (2.0 / 15.0 + s * (-17.0 / 315.0 + s * (62.0 / 2835.0)))));
    return choose(lessThan(s, vec4(0.09)), series, sign(a) * (1.0 - decay) / (1.0 + decay));
}

// Abramowitz and Stegun's formula 7.1.26, within 1.5e-7; near zero the Taylor series, for a small relative error.
vec4 scalar_erf(vec4 a) {
    vec4 s = a * a;
    vec4 t = 1.0 / (1.0 + 0.3275911 * abs(a));
    vec4 tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    vec4 series = 1.0 + s * (-1.0 / 3.0 + s * (0.1 + s * (-1.0 / 42.0 + s * (1.0 / 216.0 - s / 1320.0))));
    return choose(lessThan(s, vec4(0.25)), 1.1283791671 * a * series, sign(a) * (1.0 - tail * scalar_exp(-s)));
}

// For a whole b between -32 and 32, by repeated squaring. Through a logarithm, 10 cubed would fall short of 1000.
vec4 whole_power(vec4 a, vec4 b) {
    ivec4 bits = ivec4(min(abs(b), 31.0));
    vec4 result = ONE;
#pragma unroll
    for (int i = 0; i < 5; ++i) {
        result = choose(bvec4(bits & (1 << i)), result * a, result);
        a *= a;
    }
    return choose(lessThan(b, ZERO), 1.0 / result, result);
}

vec4 scalar_pow(vec4 a, vec4 b) {
    vec4 size = choose(equal(abs(a), ONE), ONE, scalar_exp(b * scalar_log(abs(a))));
    vec4 of_negative = choose(equal(floor(0.5 * b), 0.5 * b), size, -size);
    vec4 of_fraction = choose(equal(a, -INFINITY), size, NAN);
    vec4 result = choose(lessThan(a, ZERO), choose(equal(floor(b), b), of_negative, of_fraction), size);
    return choose(equal(clamp(floor(b), -31.0, 31.0), b), whole_power(a, b), result);
}
