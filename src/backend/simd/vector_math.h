// Transcendental functions on four lanes, within 1e-6 of the true value in relative terms, and as C's at infinities
// and NaN.
#pragma once

#include "backend/simd/vector.h"

namespace convlet::simd {

// Coefficients run from the constant term up.
template <auto kFirst, auto... kRest>
CONVLET_INLINE Vec polynomial(Vec x) {
  if constexpr (sizeof...(kRest) == 0) {
    return constant<kFirst>();
  } else {
    return multiply_add(polynomial<kRest...>(x), x, constant<kFirst>());
  }
}

CONVLET_INLINE Vec magnitude(Vec x) { return from_bits(wasm_f32x4_abs(bits(x))); }
CONVLET_INLINE Vec with_sign_of(Vec x, Vec positive) { return from_bits(bits(positive) | (bits(x) & INT32_MIN)); }

// ln 2 in two parts, the first so short that its product with any exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

// e^x = 2^n e^r with |r| <= ln 2 / 2. The two halves are objects, so that a loop can hold their constants in registers.
struct ExponentSplitter {
  struct Parts {
    Ints biased;  // n + 127 in the low bits
    Vec rest;     // r
  };

  Vec log2_e = constant<1.44269504F>();
  // Adding this leaves the nearest integer in the low bits.
  Vec rounder = constant<0x1.8p23F + 127>();
  Vec ln2_high = constant<-kLn2High>();
  Vec ln2_low = constant<-kLn2Low>();

  CONVLET_INLINE Parts operator()(Vec x) const {
    const Vec shifted = multiply_add(x, log2_e, rounder);
    const Vec n = shifted - rounder;
    return {bits(shifted), multiply_add(n, ln2_low, multiply_add(n, ln2_high, x))};
  }
};

// e^r by the quintic with the least relative error, 9.2e-8. Its terms are paired, which shortens the chain of steps.
struct SmallExponential {
  Vec c[6] = {constant<1>(),
              constant<0.999999702F>(),
              constant<0.499991506F>(),
              constant<0.166676372F>(),
              constant<0.0418979749F>(),
              constant<0.00829030573F>()};

  CONVLET_INLINE Vec operator()(Vec r) const {
    const Vec square = r * r;
    const Vec high = multiply_add(multiply_add(c[5], r, c[4]), square, multiply_add(c[3], r, c[2]));
    return multiply_add(high, square, multiply_add(c[1], r, c[0]));
  }
};

CONVLET_INLINE Vec power_of_two(Ints biased) { return from_bits(wasm_i32x4_shl(biased, 23)); }

// For callers that add e^x to 1, x is held within these: the result is never below 1e-38, and infinite a little early.
inline constexpr int kLeastExponent = -87;
inline constexpr int kMostExponent = 89;

CONVLET_INLINE Vec saturating_exponential(Vec x) {
  const auto [biased, rest] = ExponentSplitter()(clamp(x, constant<kLeastExponent>(), constant<kMostExponent>()));
  return SmallExponential()(rest) * power_of_two(biased);
}

CONVLET_INLINE Vec exponential(Vec x) {
  const auto [biased, rest] = ExponentSplitter()(clamp(x, constant<-104>(), constant<kMostExponent>()));
  // Two factors, since 2^n itself may be past the range of a float where the result is not.
  const v128_t half = wasm_i32x4_shr(wasm_i32x4_sub(biased, bits(constant<0x1.8p23F + 127>())), 1);
  const Vec first = from_bits(wasm_i32x4_add(wasm_i32x4_shl(half, 23), bits(constant<1>())));
  return SmallExponential()(rest) * first * power_of_two(wasm_i32x4_sub(biased, half));
}

// x = 2^n m with m around 1, and ln m = 2 atanh((m - 1) / (m + 1)).
CONVLET_INLINE Vec logarithm(Vec x) {
  const Ints subnormal = x < constant<0x1p-126F>();
  const Ints normal = bits(magnitude(choose(subnormal, x * constant<0x1p24F>(), x)));
  const Ints exponent = (normal - bits(constant<0.70710678F>())) >> 23;
  const Vec m = from_bits(wasm_i32x4_sub(normal, wasm_i32x4_shl(exponent, 23)));
  const Vec n = __builtin_convertvector(exponent - (subnormal & 24), Vec);
  const Vec s = (m - constant<1>()) / (m + constant<1>());
  const Vec series = s * polynomial<2, 2. / 3, 2. / 5, 2. / 7, 2. / 9>(s * s);
  const Vec result = multiply_add(n, constant<kLn2High>(), multiply_add(n, constant<kLn2Low>(), series));
  const Vec special = choose(x == Vec{}, constant<-kInfinity>(), choose(x < Vec{}, splat(kNaN), x));
  return choose((x > Vec{}) & (x < constant<kInfinity>()), result, special);
}

// Taylor's series near zero, where the closed form cancels.
CONVLET_INLINE Vec hyperbolic_tangent(Vec x) {
  const Vec size = magnitude(x);
  const Vec near = size * polynomial<1, -1. / 3, 2. / 15, -17. / 315, 62. / 2835, -1382. / 155925>(x * x);
  const Vec far = constant<1>() - constant<2>() / (saturating_exponential(size + size) + constant<1>());
  return with_sign_of(x, choose(size < constant<0.4F>(), near, far));
}

// Taylor's series below 1, and formula 7.1.26 of Abramowitz and Stegun above.
CONVLET_INLINE Vec error_function(Vec x) {
  const Vec size = magnitude(x);
  const Vec near = size * constant<1.12837917F>() *
                   polynomial<1, -1. / 3, 1. / 10, -1. / 42, 1. / 216, -1. / 1320, 1. / 9360, -1. / 75600, 1. / 685440,
                              -1. / 6894720>(x * x);
  const Vec t = constant<1>() / multiply_add(size, constant<0.3275911F>(), constant<1>());
  const Vec tail = t * polynomial<0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429>(t);
  return with_sign_of(x, choose(size < constant<1>(), near, constant<1>() - tail * saturating_exponential(-(x * x))));
}

}  // namespace convlet::simd
