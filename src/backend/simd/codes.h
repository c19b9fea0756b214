// What the kernels of quantised models share. See graph/quantization.h.
#pragma once

#include "backend/simd/vector.h"

namespace convlet::simd {

// Adding this to a float of less than 2^22 rounds it to a whole number, which is then the low bits of the sum.
inline constexpr float kRounder = 0x1.8p23F;
inline constexpr int32_t kRounderBits = 0x4b400000;

// to[i] = table[codes[i]]. The two may be the same.
void look_up_codes(uint8_t* to, const uint8_t* codes, const uint8_t* table, int count);

// Writes the largest and the least of some floats, side by side. A NaN wins both.
void find_extremes(float* to, const float* from, int count);

}  // namespace convlet::simd
