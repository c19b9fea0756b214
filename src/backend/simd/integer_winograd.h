// Winograd's F(4x4, 3x3) on integers. With the filter's transform scaled to whole numbers, every step is exact modulo
// 2^32, and gives 576 times the sum. So the results have the same bits as those of a direct product.
#pragma once

#include <vector>

#include "backend/simd/integer_tiles.h"

namespace convlet::simd {

inline constexpr int kIntegerTileSide = 4;
inline constexpr int kIntegerPoints = 36;

// From [3, 3, inputs, outputs] to [inputs, panel, point, column]. Empty if a word or a sum could overflow.
std::vector<int16_t> transform_integer_filter(const int16_t* filter, int inputs, int outputs);

// Transforms the 6x6 pixels at `corner`, of `channels` words that are read and written in whole vectors. Steps count
// bytes.
void transform_integer_input(uint8_t* to, int point_step, const uint8_t* corner, int row_step, int channels);

// The strip's A is int32 [tile, point, column], and each tile has 16 rows of C.
void transform_integer_outputs(const IntegerStrip& strip);

}  // namespace convlet::simd
