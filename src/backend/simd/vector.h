// Four floats in a register, and the loads, stores and copies that all kernels are written with. None of them touches
// memory outside the range that it is given.
#pragma once

#include <wasm_simd128.h>

#include <cstddef>
#include <cstdint>
#include <limits>

#include "graph/rounding.h"

#define CONVLET_INLINE [[gnu::always_inline]] inline

namespace convlet::simd {

using Vec = float __attribute__((vector_size(16)));
// Comparisons of two Vecs give this, with all bits of a lane set or clear.
using Ints = int32_t __attribute__((vector_size(16)));

inline constexpr int kLineFloats = 16;  // in a cache line
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// The size of the fewest equal parts of `total` that are no larger than `limit`, made a multiple of `unit`.
constexpr int even_part(int total, int limit, int unit = 1) {
  return round_up(divide_up(total, divide_up(total, limit < 1 ? 1 : limit)), unit);
}

CONVLET_INLINE Ints bits(Vec a) { return reinterpret_cast<Ints>(a); }
CONVLET_INLINE Vec from_bits(Ints a) { return reinterpret_cast<Vec>(a); }

CONVLET_INLINE Vec splat(float a) { return Vec{a, a, a, a}; }
CONVLET_INLINE Vec load(const float* from) { return from_bits(wasm_v128_load(from)); }
CONVLET_INLINE Vec load_splat(const float* from) { return from_bits(wasm_v128_load32_splat(from)); }
CONVLET_INLINE void store(float* to, Vec a) { wasm_v128_store(to, bits(a)); }

// The first `count` lanes, at least one; the others are zero.
CONVLET_INLINE Vec load_some(const float* from, int count) {
  if (count >= 4) return load(from);
  if (count == 1) return from_bits(wasm_v128_load32_zero(from));
  const v128_t pair = wasm_v128_load64_zero(from);
  return from_bits(count == 2 ? pair : wasm_v128_load32_lane(from + 2, pair, 2));
}

CONVLET_INLINE void store_some(float* to, Vec a, int count) {
  if (count >= 4) {
    store(to, a);
  } else if (count == 1) {
    wasm_v128_store32_lane(to, bits(a), 0);
  } else {
    wasm_v128_store64_lane(to, bits(a), 0);
    if (count == 3) wasm_v128_store32_lane(to + 2, bits(a), 2);
  }
}

// a * b + c, with one rounding or two.
CONVLET_INLINE Vec multiply_add(Vec a, Vec b, Vec c) {
#ifdef __wasm_relaxed_simd__
  return from_bits(wasm_f32x4_relaxed_madd(bits(a), bits(b), bits(c)));
#else
  return a * b + c;
#endif
}

// c - a * b, likewise.
CONVLET_INLINE Vec subtract_product(Vec a, Vec b, Vec c) {
#ifdef __wasm_relaxed_simd__
  return from_bits(wasm_f32x4_relaxed_nmadd(bits(a), bits(b), bits(c)));
#else
  return c - a * b;
#endif
}

CONVLET_INLINE Vec choose(Ints mask, Vec if_set, Vec if_clear) {
#ifdef __wasm_relaxed_simd__
  return from_bits(wasm_i32x4_relaxed_laneselect(bits(if_set), bits(if_clear), mask));
#else
  return from_bits(wasm_v128_bitselect(bits(if_set), bits(if_clear), mask));
#endif
}

CONVLET_INLINE Vec keep(Ints mask, Vec a) { return from_bits(bits(a) & mask); }

// As Scalar::Min and Scalar::Max: a NaN in `a` passes. One instruction on x86, where IEEE's take seven or more.
CONVLET_INLINE Vec lesser(Vec a, Vec b) { return from_bits(wasm_f32x4_pmin(bits(a), bits(b))); }
CONVLET_INLINE Vec greater(Vec a, Vec b) { return from_bits(wasm_f32x4_pmax(bits(a), bits(b))); }
CONVLET_INLINE Vec clamp(Vec a, Vec low, Vec high) { return lesser(greater(a, low), high); }
CONVLET_INLINE Vec magnitude(Vec a) { return from_bits(wasm_f32x4_abs(bits(a))); }
CONVLET_INLINE Ints is_nan(Vec a) { return wasm_f32x4_ne(bits(a), bits(a)); }
// A NaN on either side wins.
CONVLET_INLINE Vec greater_or_nan(Vec a, Vec b) { return from_bits(bits(greater(a, b)) | is_nan(b)); }

CONVLET_INLINE float sum_lanes(Vec a) { return (a[0] + a[2]) + (a[1] + a[3]); }

CONVLET_INLINE void transpose(Vec& a, Vec& b, Vec& c, Vec& d) {
  const Vec ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Vec ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Vec cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Vec cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  a = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
  b = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
  c = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
  d = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

// Hides where a pointer came from. Otherwise LLVM rewrites a loop's addresses in a form whose constant offsets no
// longer fold into the loads, and each load costs an addition more.
template <class T>
CONVLET_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

// For constants within loops. V8 builds a vector literal anew at each use, in three instructions; a load is one.
template <auto kValue>
CONVLET_INLINE Vec constant() {
  static constexpr auto kLane = static_cast<float>(kValue);
  static constexpr Vec kLanes{kLane, kLane, kLane, kLane};
  return *opaque(&kLanes);
}

// For code that is compiled once for all flavours.
bool has_relaxed_simd();

// In place of memcpy and memset, which leave wasm for the host: that is slow for short runs, and on shared memory.
void copy_bytes(void* to, const void* from, size_t count);
void copy_floats(float* to, const float* from, int count);
void fill_floats(float* to, float value, int count);
bool are_finite(const float* from, int count);
// to[i] += from[i]
void add_floats(float* to, const float* from, int count);

// to[column * to_step + row] = from[row * from_step + column]
void transpose_floats(float* to, int to_step, const float* from, int from_step, int rows, int columns);

}  // namespace convlet::simd
