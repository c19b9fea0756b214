#include "backend/simd/integer_tiles.h"

#include <initializer_list>

namespace convlet::simd {
namespace {

constexpr int kRows = kIntegerTileRows;

using Tile = v128_t[kRows][2];

// Unlike `opaque`, this stays where it is written. Out of a loop, the additions of offsets would no longer fold.
template <class T>
CONVLET_INLINE T* pinned(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

// V8 would build a literal anew at each use.
CONVLET_INLINE v128_t word_ones() {
  static constexpr int32_t kOnes = 0x10001;
  return wasm_v128_load32_splat(opaque(&kOnes));
}

// In the ShortSums form, the sums are words.
template <DotForm kForm>
CONVLET_INLINE v128_t add_dot(v128_t sums, v128_t inputs, v128_t weights, [[maybe_unused]] v128_t ones = {}) {
#ifdef __wasm_relaxed_simd__
  if constexpr (kForm == DotForm::ByteQuads) return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights, inputs, sums);
  if constexpr (kForm == DotForm::ShortSums)
    return wasm_i16x8_add(sums, wasm_i16x8_relaxed_dot_i8x16_i7x16(weights, inputs));
  if constexpr (kForm == DotForm::BytePairs) {
    return add_dot<DotForm::Words>(sums, wasm_i16x8_relaxed_dot_i8x16_i7x16(weights, inputs), ones);
  }
#endif
  return wasm_i32x4_add(sums, wasm_i32x4_dot_i16x8(inputs, weights));
}

CONVLET_INLINE void advance(const uint8_t* (&rows)[kRows], int bytes) {
  for (int r = 0; r < kRows; ++r) rows[r] = opaque(rows[r] + bytes);
}

// Moves `a` on to the last group of four lanes.
template <DotForm kForm>
CONVLET_INLINE void add_run(Tile& sums, const uint8_t* (&a)[kRows], const uint8_t* b, int lanes) {
  const v128_t ones = word_ones();
  const auto step = [&](int k) {
    const v128_t weights[2] = {wasm_v128_load(b + k * kStepBytes), wasm_v128_load(b + k * kStepBytes + 16)};
    each_sum([&](int r, int v) {
      sums[r][v] = add_dot<kForm>(sums[r][v], wasm_v128_load32_splat(a[r] + k * kLaneBytes), weights[v], ones);
    });
  };
  // As in tiles.cpp, the early exits also keep the compilers from interleaving the steps.
  for (;; lanes -= 4, b = opaque(b + 4 * kStepBytes), advance(a, 4 * kLaneBytes)) {
    step(0);
    if (lanes == 1) break;
    step(1);
    if (lanes == 2) break;
    step(2);
    if (lanes == 3) break;
    step(3);
    if (lanes == 4) break;
  }
}

CONVLET_INLINE void add_taps(Tile& sums, const uint8_t* (&a)[kRows], const RunHead& run, const uint8_t* b) {
  const v128_t weights[2] = {wasm_v128_load(b), wasm_v128_load(b + 16)};
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const v128_t x = wasm_v128_load(a[r] + run.offset);
    const v128_t y = wasm_v128_load(a[r] + run.second_offset);
    sums[r][0] = add_dot<DotForm::Words>(sums[r][0], wasm_i16x8_shuffle(x, y, 0, 8, 1, 9, 2, 10, 3, 11), weights[0]);
    sums[r][1] = add_dot<DotForm::Words>(sums[r][1], wasm_i16x8_shuffle(x, y, 4, 12, 5, 13, 6, 14, 7, 15), weights[1]);
  }
}

template <DotForm kForm>
[[gnu::noinline]] void run_integer_tiles(const IntegerStrip& strip) {
  // In memory: the sums that a tile starts with, and in the ShortSums form those of its runs so far.
  Tile first;
  [[maybe_unused]] Tile kept;
  each_sum([&](int r, int v) {
    const v128_t shift = wasm_i32x4_mul(wasm_v128_load(strip.panel->weight_sums + 4 * v), wasm_i32x4_splat(strip.zero));
    first[r][v] = wasm_i32x4_sub(wasm_v128_load(strip.panel->first_sums + 4 * v), shift);
  });
  for (int row = 0; row < strip.rows; row += kRows) {
    const int* a_rows = opaque(strip.a_rows + row);
    const auto* run = reinterpret_cast<const RunHead*>(strip.panel + 1);
    const uint8_t* start = opaque(strip.a + (kForm == DotForm::Depthwise ? 0 : run->offset));
    const uint8_t* a[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) a[r] = start + a_rows[r];
    const v128_t* earlier = opaque(&first[0][0]);
    Tile sums;
    if constexpr (kForm != DotForm::ShortSums) each_sum([&](int r, int v) { sums[r][v] = earlier[v]; });
    for (;;) {
      const auto* weights = reinterpret_cast<const uint8_t*>(run + 1);
      if constexpr (kForm == DotForm::Depthwise) {
        add_taps(sums, a, *run, weights);
        run = reinterpret_cast<const RunHead*>(opaque(weights + kStepBytes));
      } else {
        if constexpr (kForm == DotForm::ShortSums) {
          each_sum([&](int r, int v) { sums[r][v] = wasm_v128_load(weights + 16 * v); });
          weights += kStepBytes;
        }
        const int lanes = run->lanes;
        run = reinterpret_cast<const RunHead*>(opaque(weights + lanes * kStepBytes));
        add_run<kForm>(sums, a, opaque(weights), lanes);
      }
      if constexpr (kForm == DotForm::ShortSums) {
        const v128_t ones = word_ones();
        earlier = pinned(earlier);
        each_sum([&](int r, int v) {
          sums[r][v] = add_dot<DotForm::Words>(wasm_v128_load(earlier + 2 * r + v), sums[r][v], ones);
        });
      }
      if (run->lanes == 0) break;
      if constexpr (kForm == DotForm::ShortSums) {
        v128_t* to = pinned(&kept[0][0]);
        each_sum([&](int r, int v) { wasm_v128_store(to + 2 * r + v, sums[r][v]); });
        earlier = to;
      }
      if constexpr (kForm != DotForm::Depthwise) advance(a, run->offset);
    }
    const int* c_rows = opaque(strip.c_rows + row);
    if (kForm == DotForm::Words && strip.result == IntegerResult::Sums) {
      uint8_t* c = strip.c;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        uint8_t* to = opaque(c + c_rows[r]);
        wasm_v128_store(to, sums[r][0]);
        wasm_v128_store(to + 16, sums[r][1]);
      }
    } else {
      store_results(strip, sums, c_rows);
    }
  }
}

#ifdef __wasm_relaxed_simd__
// The specification defines these products only for inputs below 128. Beyond that it lets an engine read them as signed
// or as unsigned, and saturate the sum of a pair, but always in the same way. So the extremes show what it does.
[[clang::minsize]] bool is_exact(DotForm form) {
  const auto repeated = [](int number) {
    const auto byte = static_cast<uint8_t>(number);
    return wasm_v128_load8_splat(opaque(&byte));
  };
  const bool has_pairs = form == DotForm::ShortSums;
  for (int corner = 0; corner < 4; ++corner) {
    const int weight = (corner < 2 ? -1 : 1) * (has_pairs ? kWidestPair / 2 : INT8_MAX);
    const int input = corner % 2 * UINT8_MAX + (form == DotForm::SignedQuads ? INT8_MIN : 0);
    const v128_t sums =
        has_pairs
            ? wasm_i32x4_extadd_pairwise_i16x8(add_dot<DotForm::ShortSums>(v128_t{}, repeated(input), repeated(weight)))
            : add_dot<DotForm::ByteQuads>(v128_t{}, repeated(input), repeated(weight));
    if (sums[0] != kLaneBytes * input * weight) return false;
  }
  return true;
}
#endif

}  // namespace

[[clang::minsize]] DotForm fastest_dot_form() {
#ifdef __wasm_relaxed_simd__
  for (const DotForm form : {DotForm::ByteQuads, DotForm::SignedQuads, DotForm::ShortSums}) {
    if (is_exact(form)) return form;
  }
#endif
  return DotForm::Words;
}

void multiply_integers(DotForm form, const IntegerStrip& strip) {
#ifdef __wasm_relaxed_simd__
  if (form == DotForm::ShortSums) return run_integer_tiles<DotForm::ShortSums>(strip);
  if (form == DotForm::BytePairs) return run_integer_tiles<DotForm::BytePairs>(strip);
  if (form >= DotForm::ByteQuads) return run_integer_tiles<DotForm::ByteQuads>(strip);
#endif
  if (form == DotForm::Depthwise) return run_integer_tiles<DotForm::Depthwise>(strip);
  run_integer_tiles<DotForm::Words>(strip);
}

}  // namespace convlet::simd
