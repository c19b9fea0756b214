// The operations of graph/expression.h. GLSL leaves min, max, log, sqrt and pow undefined for NaN or outside their
// domains, and drivers compute tanh from exponentials that overflow, so each of these spells its cases out.

#define NAN vec4(uintBitsToFloat(0x7fc00000u))
#define INFINITY vec4(uintBitsToFloat(0x7f800000u))
const vec4 ZERO = vec4(0.0);
const vec4 ONE = vec4(1.0);

// By the bits, because compilers that assume finite numbers drop isnan(). Mesa also turns a comparison and a select
// into max(), which drops a NaN.
bvec4 is_nan(vec4 a) { return greaterThan(floatBitsToUint(a) & 0x7fffffffu, uvec4(0x7f800000u)); }
vec4 keep_nan(vec4 a, vec4 result) { return mix(result, a, is_nan(a)); }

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
vec4 scalar_min(vec4 a, vec4 b) { return keep_nan(a, mix(a, b, lessThan(b, a))); }
vec4 scalar_max(vec4 a, vec4 b) { return keep_nan(a, mix(a, b, lessThan(a, b))); }
vec4 scalar_less(vec4 a, vec4 b) { return vec4(lessThan(a, b)); }
vec4 scalar_equal(vec4 a, vec4 b) { return vec4(equal(a, b)); }
vec4 scalar_select(vec4 a, vec4 b, vec4 c) { return mix(b, c, equal(a, ZERO)); }
vec4 scalar_clamp(vec4 a, vec4 b, vec4 c) { return scalar_min(scalar_max(a, b), c); }
vec4 scalar_sqrt(vec4 a) { return mix(sqrt(a), NAN, lessThan(a, ZERO)); }

// Outside these bounds the result is not a normal float.
vec4 scalar_exp(vec4 a) {
    vec4 result = mix(exp(a), ZERO, lessThan(a, vec4(-87.4)));
    return keep_nan(a, mix(result, INFINITY, greaterThan(a, vec4(88.73))));
}

vec4 scalar_log(vec4 a) {
    vec4 result = mix(log(a), -INFINITY, equal(a, ZERO));
    result = mix(result, a, equal(a, INFINITY));
    return keep_nan(a, mix(result, NAN, lessThan(a, ZERO)));
}

vec4 scalar_sigmoid(vec4 a) {
    vec4 decay = scalar_exp(-abs(a));
    return mix(ONE, decay, lessThan(a, ZERO)) / (1.0 + decay);
}

// Near zero 1 - decay cancels, so the Taylor series takes over.
vec4 scalar_tanh(vec4 a) {
    vec4 decay = scalar_exp(-2.0 * abs(a));
    vec4 s = a * a;
    vec4 series = a * (1.0 + s * (-1.0 / 3.0 + s * (2.0 / 15.0 + s * (-17.0 / 315.0 + s * (62.0 / 2835.0)))));
    return mix(sign(a) * (1.0 - decay) / (1.0 + decay), series, lessThan(s, vec4(0.09)));
}

// Abramowitz and Stegun's formula 7.1.26, within 1.5e-7; near zero the Taylor series, for a small relative error.
vec4 scalar_erf(vec4 a) {
    vec4 s = a * a;
    vec4 t = 1.0 / (1.0 + 0.3275911 * abs(a));
    vec4 tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    vec4 series = 1.0 + s * (-1.0 / 3.0 + s * (0.1 + s * (-1.0 / 42.0 + s * (1.0 / 216.0 - s / 1320.0))));
    return mix(sign(a) * (1.0 - tail * scalar_exp(-s)), 1.1283791671 * a * series, lessThan(s, vec4(0.25)));
}

vec4 scalar_pow(vec4 a, vec4 b) {
    vec4 size = mix(scalar_exp(b * scalar_log(abs(a))), ONE, equal(abs(a), ONE));
    vec4 of_negative = mix(-size, size, equal(floor(0.5 * b), 0.5 * b));
    vec4 of_fraction = mix(NAN, size, equal(a, -INFINITY));
    vec4 result = mix(size, mix(of_fraction, of_negative, equal(floor(b), b)), lessThan(a, ZERO));
    result = mix(result, a * a, equal(b, vec4(2.0)));
    result = mix(result, a, equal(b, ONE));
    return mix(result, ONE, equal(b, ZERO));
}
