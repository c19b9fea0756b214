// The micro-kernels of integer products. Each keeps 4 rows by 8 columns of int32 sums in registers, and adds to them a
// *lane* of each row at a time: four bytes, which hold two 16-bit words or four codes.
#pragma once

#include "backend/simd/tiles.h"

namespace convlet::simd {

inline constexpr int kIntegerTileRows = 4;
inline constexpr int kLaneBytes = 4;

enum class DotForm : uint8_t {
  Words,      // plain SIMD's dot product of words, which is exact for any codes and weights
  Depthwise,  // the same, where each column has its own input, and a lane of weights is for two taps
  BytePairs,  // relaxed SIMD's product of bytes, whose pairs are summed in 16 bits and then widened
  ByteQuads,  // relaxed SIMD's product of bytes that is summed into 32 bits
};

struct DotMethod {
  DotForm form = DotForm::Words;
  // Whether the products of bytes take codes less 128.
  bool is_signed = false;

  bool takes_bytes() const { return form >= DotForm::BytePairs; }
};

// The fastest method that this engine computes exactly, for weights that are signed bytes, of which no two neighbours
// of the same sign add up to more than `widest_pair` in magnitude.
DotMethod choose_byte_method(int widest_pair);

// A panel starts with this, and goes on with a lane of weights for each column, step by step.
struct PanelHead {
  int32_t first_sums[kPanel];
  float scales[kPanel];
  float offsets[kPanel];
};

// Offsets count bytes. Row i of A is `run_count` runs of `run_lanes` lanes, run r starting at a + a_rows[i] + runs[r].
// In the Depthwise form a run is one tap, of 8 words, and their count is even. Row i of C is 8 results at c +
// c_rows[i].
struct IntegerStrip {
  int rows = 0;  // a multiple of kIntegerTileRows
  const uint8_t* a = nullptr;
  const int* a_rows = nullptr;
  const int* runs = nullptr;
  int run_count = 0;
  int run_lanes = 0;
  const PanelHead* panel = nullptr;
  uint8_t* c = nullptr;
  const int* c_rows = nullptr;

  // If the results are codes, and not floats:
  bool gives_codes = false;
  float least = 0;     // the lowest code, less the zero
  int32_t origin = 0;  // kRounderBits, less the zero
  uint8_t highest = 0;
};

void multiply_integers(DotForm form, const IntegerStrip& strip);

}  // namespace convlet::simd
