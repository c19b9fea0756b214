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

// A panel starts with this, and goes on with its runs, of which there is at least one. A run of no lanes ends it.
struct PanelHead {
  int32_t first_sums[kPanel];
  int32_t weight_sums[kPanel];
};

// A run multiplies `lanes` adjacent lanes of each row. They start `offset` bytes after the last group of four lanes in
// the run before, or after the row's start. Their weights follow this head, in the ShortSums form after a step of first
// values for the 16-bit sums. In the Depthwise form a run is one step, for the two taps at `offset` and
// `second_offset` from the row's start.
struct RunHead {
  int32_t offset;
  int32_t lanes;
  int32_t second_offset;
  int32_t unused;
};

// Results that might not fit a word, or that have narrower bounds than a byte, are clamped before they are rounded.
enum class IntegerResult : uint8_t { Sums, Floats, Codes, ClampedCodes };

// Adding -(kRounder + an even number) to -y leaves the rounded y plus that number in the low word of the float, and
// a negative high word. So narrowing twice to unsigned bytes gives saturated codes. An odd zero would turn ties the
// wrong way, so then y keeps its sign, which gives 255 - code with the even number 255 - zero.
struct CodeRounding {
  Vec rounder;
  v128_t flip;  // all ones for an odd zero
  Vec least;    // the bounds of ClampedCodes, for y or -y
  Vec most;
};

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
  // For floats and codes. For codes with an even zero, they are negated.
  Vec scales[2];
  Vec offsets[2];
  CodeRounding rounding;
};

void multiply_integers(DotForm form, const IntegerStrip& strip);

// Calls visit(row, vector) for each of a tile's sums.
template <class Visit>
CONVLET_INLINE void each_sum(const Visit& visit) {
#pragma unroll
  for (int at = 0; at < 2 * kIntegerTileRows; ++at) visit(at / 2, at % 2);
}

// Stores four rows of floats or codes. No multiply-add is fused, so all flavours give the same bits.
CONVLET_INLINE void store_results(const IntegerStrip& strip, const v128_t (&sums)[kIntegerTileRows][2],
                                  const int* c_rows) {
  Vec y[kIntegerTileRows][2];
  each_sum(
      [&](int r, int v) { y[r][v] = __builtin_convertvector(sums[r][v], Vec) * strip.scales[v] + strip.offsets[v]; });
  uint8_t* c = strip.c;
  if (strip.result == IntegerResult::Floats) {
#pragma unroll
    for (int r = 0; r < kIntegerTileRows; ++r) {
      auto* to = reinterpret_cast<float*>(opaque(c + c_rows[r]));
      store(to, y[r][0]);
      store(to + 4, y[r][1]);
    }
    return;
  }
  if (strip.result == IntegerResult::ClampedCodes) {
    each_sum([&](int r, int v) { y[r][v] = clamp(y[r][v], strip.rounding.least, strip.rounding.most); });
  }
  const Vec rounder = strip.rounding.rounder;
  const v128_t flip = strip.rounding.flip;
  const auto words = [&](int r) { return wasm_u8x16_narrow_i16x8(bits(y[r][0] + rounder), bits(y[r][1] + rounder)); };
#pragma unroll
  for (int r = 0; r < kIntegerTileRows; r += 2) {
    const v128_t codes = wasm_u8x16_narrow_i16x8(words(r), words(r + 1)) ^ flip;
    wasm_v128_store64_lane(c + c_rows[r], codes, 0);
    wasm_v128_store64_lane(c + c_rows[r + 1], codes, 1);
  }
}

}  // namespace convlet::simd
