// The micro-kernels of integer products. Each computes 4 rows by 8 columns of int32 sums, from one *lane* of each row
// at a time: four bytes, which hold two 16-bit words or four codes.
#pragma once

#include "backend/simd/codes.h"
#include "backend/simd/tiles.h"

namespace convlet::simd {

inline constexpr int kIntegerTileRows = 4;
inline constexpr int kLaneBytes = 4;
// A lane of weights for each column of a panel.
inline constexpr int kStepBytes = kPanel * kLaneBytes;

// Two weights whose sum is no further from 0 than this never saturate a word, whatever codes they multiply.
inline constexpr int kWidestPair = 128;

enum class DotForm : uint8_t {
  Words,      // plain SIMD's dot product of words
  Depthwise,  // the same, where each column has its own input, and a lane of weights is for two taps
  // Relaxed SIMD's products of bytes.
  ShortSums,    // pairs of products, summed in 16 bits for as long as the weights allow, and then widened
  BytePairs,    // pairs of products, widened at once
  ByteQuads,    // summed in 32 bits
  SignedQuads,  // the same, where the engine takes codes less 128
};

constexpr bool takes_bytes(DotForm form) { return form >= DotForm::ShortSums; }
constexpr bool takes_pairs(DotForm form) { return form == DotForm::ShortSums || form == DotForm::BytePairs; }

// The fastest of the forms that this engine computes exactly.
DotForm fastest_dot_form();

// A panel starts with this, and goes on with its runs.
struct PanelHead {
  int32_t first_sums[kPanel];
  int32_t weight_sums[kPanel];
  int32_t run_count;  // at least 1
  int32_t unused[3];
};

// A run multiplies `lanes` adjacent lanes, from `offset` bytes into each row. Their weights follow this head, in the
// ShortSums form after a step of first values for the 16-bit sums. In the Depthwise form a run is one step, for the
// two taps at `offset` and `second_offset`.
struct RunHead {
  int32_t offset;
  int32_t lanes;
  int32_t second_offset;
  int32_t unused;
};

enum class IntegerResult : uint8_t { Sums, Floats, Codes };

// Offsets count bytes. Row i of A starts at a + a_rows[i], and row i of C is 8 results at c + c_rows[i].
struct IntegerStrip {
  int rows = 0;  // a multiple of kIntegerTileRows
  const uint8_t* a = nullptr;
  const int* a_rows = nullptr;
  int32_t zero = 0;  // of A
  const PanelHead* panel = nullptr;
  uint8_t* c = nullptr;
  const int* c_rows = nullptr;

  IntegerResult result = IntegerResult::Sums;
  const float* factors = nullptr;  // 8 scales, and then 8 offsets
  // For codes:
  float least = 0;     // the lowest, less their zero
  int32_t origin = 0;  // kRounderBits, less their zero
  uint8_t highest = 0;
};

void multiply_integers(DotForm form, const IntegerStrip& strip);

// Stores four rows of floats or codes. No multiply-add is fused, so all flavours give the same bits.
CONVLET_INLINE void store_results(const IntegerStrip& strip, const v128_t (&sums)[kIntegerTileRows][2],
                                  const int* c_rows) {
  const float* factors = opaque(strip.factors);
  const Vec scales[2] = {load(factors), load(factors + 4)};
  const Vec offsets[2] = {load(factors + 8), load(factors + 12)};
  const auto result = [&](int r, int v) { return __builtin_convertvector(sums[r][v], Vec) * scales[v] + offsets[v]; };
  uint8_t* c = strip.c;
  if (strip.result == IntegerResult::Floats) {
#pragma unroll
    for (int r = 0; r < kIntegerTileRows; ++r) {
      auto* to = reinterpret_cast<float*>(opaque(c + c_rows[r]));
      store(to, result(r, 0));
      store(to + 4, result(r, 1));
    }
    return;
  }
  const Vec least = load_splat(&strip.least);
  const Vec rounder = constant<kRounder>();
  const v128_t origin = wasm_v128_load32_splat(&strip.origin);
  const v128_t highest = wasm_v128_load8_splat(&strip.highest);
  const auto code = [&](int r, int v) { return wasm_i32x4_sub(bits(greater(result(r, v), least) + rounder), origin); };
  const auto words = [&](int r) { return wasm_i16x8_narrow_i32x4(code(r, 0), code(r, 1)); };
#pragma unroll
  for (int r = 0; r < kIntegerTileRows; r += 2) {
    const v128_t codes = wasm_u8x16_min(wasm_u8x16_narrow_i16x8(words(r), words(r + 1)), highest);
    wasm_v128_store64_lane(c + c_rows[r], codes, 0);
    wasm_v128_store64_lane(c + c_rows[r + 1], codes, 1);
  }
}

}  // namespace convlet::simd
