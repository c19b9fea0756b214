#include "backend/simd/integer_tiles.h"

#include <algorithm>

#include "backend/simd/codes.h"

namespace convlet::simd {
namespace {

constexpr int kRows = kIntegerTileRows;
constexpr int kStepBytes = kPanel * kLaneBytes;

// V8 would build a literal anew at each use.
CONVLET_INLINE v128_t word_ones() {
  static constexpr int32_t kOnes = 0x10001;
  return wasm_v128_load32_splat(opaque(&kOnes));
}

template <DotForm kForm>
CONVLET_INLINE v128_t add_dot(v128_t sums, v128_t inputs, v128_t weights, [[maybe_unused]] v128_t ones) {
#ifdef __wasm_relaxed_simd__
  if constexpr (kForm == DotForm::ByteQuads) return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights, inputs, sums);
  if constexpr (kForm == DotForm::BytePairs) {
    return wasm_i32x4_add(sums, wasm_i32x4_dot_i16x8(wasm_i16x8_relaxed_dot_i8x16_i7x16(weights, inputs), ones));
  }
#endif
  return wasm_i32x4_add(sums, wasm_i32x4_dot_i16x8(inputs, weights));
}

// No multiply-add is fused, so all flavours give the same bits.
CONVLET_INLINE void store_tile(const IntegerStrip& strip, const v128_t (&sums)[kRows][2], const int* c_rows) {
  const PanelHead* head = opaque(strip.panel);
  const Vec scales[2] = {load(head->scales), load(head->scales + 4)};
  const Vec offsets[2] = {load(head->offsets), load(head->offsets + 4)};
  const auto result = [&](int r, int v) { return __builtin_convertvector(sums[r][v], Vec) * scales[v] + offsets[v]; };
  uint8_t* c = strip.c;
  if (!strip.gives_codes) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      auto* to = reinterpret_cast<float*>(opaque(c + c_rows[r]));
      store(to, result(r, 0));
      store(to + 4, result(r, 1));
    }
    return;
  }
  const auto code = [&](int r, int v) {
    const Vec rounded = greater(result(r, v), load_splat(&strip.least)) + constant<kRounder>();
    return wasm_i32x4_sub(bits(rounded), wasm_v128_load32_splat(&strip.origin));
  };
  const auto words = [&](int r) { return wasm_i16x8_narrow_i32x4(code(r, 0), code(r, 1)); };
#pragma unroll
  for (int r = 0; r < kRows; r += 2) {
    const v128_t codes =
        wasm_u8x16_min(wasm_u8x16_narrow_i16x8(words(r), words(r + 1)), wasm_v128_load8_splat(&strip.highest));
    wasm_v128_store64_lane(c + c_rows[r], codes, 0);
    wasm_v128_store64_lane(c + c_rows[r + 1], codes, 1);
  }
}

template <DotForm kForm>
[[gnu::noinline]] void run_integer_tiles(const IntegerStrip& strip) {
  for (int row = 0; row < strip.rows; row += kRows) {
    const v128_t ones = word_ones();
    const PanelHead* head = opaque(strip.panel);
    const int* a_rows = opaque(strip.a_rows + row);
    v128_t sums[kRows][2];
    const uint8_t* a[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      a[r] = strip.a + a_rows[r];
      sums[r][0] = wasm_v128_load(head->first_sums);
      sums[r][1] = wasm_v128_load(head->first_sums + 4);
    }
    const auto advance = [&](int bytes) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) a[r] = opaque(a[r] + bytes);
    };
    const auto* b = reinterpret_cast<const uint8_t*>(head + 1);
    const int* run = strip.runs;
    const int* const last_run = run + strip.run_count;
    if constexpr (kForm == DotForm::Depthwise) {
      for (; run != last_run; run = opaque(run + 2), b = opaque(b + kStepBytes)) {
        const v128_t weights[2] = {wasm_v128_load(b), wasm_v128_load(b + 16)};
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          const v128_t x = wasm_v128_load(a[r] + run[0]);
          const v128_t y = wasm_v128_load(a[r] + run[1]);
          sums[r][0] = add_dot<kForm>(sums[r][0], wasm_i16x8_shuffle(x, y, 0, 8, 1, 9, 2, 10, 3, 11), weights[0], ones);
          sums[r][1] =
              add_dot<kForm>(sums[r][1], wasm_i16x8_shuffle(x, y, 4, 12, 5, 13, 6, 14, 7, 15), weights[1], ones);
        }
      }
    } else {
      const auto step = [&](int k) {
        const v128_t weights[2] = {wasm_v128_load(b + k * kStepBytes), wasm_v128_load(b + k * kStepBytes + 16)};
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          const v128_t inputs = wasm_v128_load32_splat(a[r] + k * kLaneBytes);
          sums[r][0] = add_dot<kForm>(sums[r][0], inputs, weights[0], ones);
          sums[r][1] = add_dot<kForm>(sums[r][1], inputs, weights[1], ones);
        }
      };
      for (int position = 0; run != last_run; ++run) {
        advance(*run - position);
        // As in tiles.cpp, the early exits also keep the compilers from interleaving the steps.
        for (int left = strip.run_lanes;; left -= 4, b = opaque(b + 4 * kStepBytes), advance(4 * kLaneBytes)) {
          step(0);
          if (left == 1) break;
          step(1);
          if (left == 2) break;
          step(2);
          if (left == 3) break;
          step(3);
          if (left == 4) break;
        }
        const int last = strip.run_lanes - 1;
        position = *run + (last & ~3) * kLaneBytes;
        b = opaque(b + ((last & 3) + 1) * kStepBytes);
      }
    }
    store_tile(strip, sums, opaque(strip.c_rows + row));
  }
}

#ifdef __wasm_relaxed_simd__
// The specification defines these products only for inputs below 128. Beyond that it lets an engine read them as signed
// or as unsigned, and saturate the sum of a pair, but always in the same way. So the extremes show what it does.
bool is_exact(DotMethod method, int magnitude) {
  for (int corner = 0; corner < 4; ++corner) {
    const int weight = corner < 2 ? -magnitude : std::min<int>(magnitude, INT8_MAX);
    const int input = corner % 2 * UINT8_MAX + (method.is_signed ? INT8_MIN : 0);
    const auto repeated = [](int number) {
      const auto byte = static_cast<uint8_t>(number);
      return wasm_v128_load8_splat(opaque(&byte));
    };
    const v128_t sums = method.form == DotForm::ByteQuads
                            ? add_dot<DotForm::ByteQuads>(v128_t{}, repeated(input), repeated(weight), word_ones())
                            : add_dot<DotForm::BytePairs>(v128_t{}, repeated(input), repeated(weight), word_ones());
    if (sums[0] != kLaneBytes * input * weight) return false;
  }
  return true;
}
#endif

}  // namespace

DotMethod choose_byte_method([[maybe_unused]] int widest_pair) {
#ifdef __wasm_relaxed_simd__
#pragma nounroll
  for (int candidate = 0; candidate < 4; ++candidate) {
    const DotMethod method{candidate < 2 ? DotForm::ByteQuads : DotForm::BytePairs, candidate % 2 == 1};
    // Quads that saturate are no instruction of the processor's, and V8 emulates them more slowly than pairs do.
    const int magnitude = std::max(divide_up(widest_pair, 2), candidate < 2 ? INT8_MAX : 1);
    if (is_exact(method, magnitude)) return method;
  }
#endif
  return {};
}

void multiply_integers(DotForm form, const IntegerStrip& strip) {
#ifdef __wasm_relaxed_simd__
  if (form == DotForm::BytePairs) return run_integer_tiles<DotForm::BytePairs>(strip);
  if (form == DotForm::ByteQuads) return run_integer_tiles<DotForm::ByteQuads>(strip);
#endif
  if (form == DotForm::Depthwise) return run_integer_tiles<DotForm::Depthwise>(strip);
  run_integer_tiles<DotForm::Words>(strip);
}

}  // namespace convlet::simd
