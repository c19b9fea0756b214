#include "backend/simd/integer_winograd.h"

#include <algorithm>
#include <cstdlib>

namespace convlet::simd {
namespace {

constexpr int kSide = 6;
// A product with this and a shift by 6 divide by 576.
constexpr uint32_t kInverseOf9 = 0x38e38e39;
// 64 times a sum must fit an int32.
constexpr int kLargestSum = (1 << 25) - 1;

// Unsigned, so that they wrap around.
using Words = uint16_t __attribute__((vector_size(16)));
using Sums = uint32_t __attribute__((vector_size(16)));

// 24 times Winograd's G, but for the last row, which has 6 times. The output transform makes up for that.
constexpr int8_t kFilterTransform[kSide][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}};

// The input transform along one axis. It enlarges by 10 at most, so two of them keep 255 within a word.
CONVLET_INLINE void mix_inputs(uint8_t* to, int to_step, const uint8_t* from, int from_step) {
  Words d[kSide];
#pragma unroll
  for (int i = 0; i < kSide; ++i) d[i] = reinterpret_cast<Words>(wasm_v128_load(from + i * from_step));
  const Words even = d[4] - d[2];
  const Words odd = d[3] - d[1];
  const Words wide_even = d[4] - (d[2] << 2);
  const Words wide_odd = d[3] - (d[1] << 2);
  const Words mixed[kSide] = {((d[0] - d[2]) << 2) + even, wide_even + wide_odd, wide_even - wide_odd,
                              even + (odd << 1),           even - (odd << 1),    d[5] - d[3] - (odd << 2)};
#pragma unroll
  for (int i = 0; i < kSide; ++i) wasm_v128_store(to + i * to_step, reinterpret_cast<v128_t>(mixed[i]));
}

// The output transform along one axis, from six vectors that lie `step` apart.
template <class Take>
CONVLET_INLINE void mix_outputs(const Sums* m, int step, const Take& take) {
  const Sums near_sum = m[step] + m[2 * step];
  const Sums near_difference = m[step] - m[2 * step];
  const Sums far_sum = m[3 * step] + m[4 * step];
  const Sums far_difference = (m[3 * step] - m[4 * step]) << 1;
  take(0, m[0] + near_sum + far_sum);
  take(1, near_difference + far_difference);
  take(2, near_sum + (far_sum << 2));
  take(3, near_difference + ((far_difference + m[5 * step]) << 2));
}

}  // namespace

[[clang::minsize]] std::vector<int16_t> transform_integer_filter(const int16_t* filter, int inputs, int outputs) {
  const int width = round_up(outputs, kPanel) * kIntegerPoints;
  std::vector<int16_t> transformed(static_cast<size_t>(inputs) * width);
  for (int output = 0; output < outputs; ++output) {
    int magnitude = 0;
    for (int input = 0; input < inputs; ++input) {
      int half[3][kSide]{};
      for (int tap = 0; tap < 9; ++tap) {
        const int weight = filter[(tap * inputs + input) * outputs + output];
        magnitude += std::abs(weight);
        for (int x = 0; x < kSide; ++x) half[tap / 3][x] += kFilterTransform[x][tap % 3] * weight;
      }
      int16_t* to = &transformed[input * width + output / kPanel * kPanel * kIntegerPoints + output % kPanel];
      for (const int8_t* g : kFilterTransform) {
        for (int x = 0; x < kSide; ++x, to += kPanel) {
          const int value = g[0] * half[0][x] + g[1] * half[1][x] + g[2] * half[2][x];
          if (std::abs(value) > INT16_MAX) return {};
          *to = static_cast<int16_t>(value);
        }
      }
    }
    if (magnitude > kLargestSum / UINT8_MAX) return {};
  }
  return transformed;
}

void transform_integer_input(uint8_t* to, int point_step, const uint8_t* corner, int row_step, int channels) {
  constexpr int kVector = sizeof(Words);
  uint8_t half[kIntegerPoints * kVector];
  for (int byte = 0; byte < 2 * channels; byte += kVector) {
#pragma nounroll
    for (int x = 0; x < kSide; ++x)
      mix_inputs(opaque(half + x * kVector), kSide * kVector, corner + byte + x * 2 * channels, row_step);
#pragma nounroll
    for (int y = 0; y < kSide; ++y)
      mix_inputs(to + byte + y * kSide * point_step, point_step, opaque(half + y * kSide * kVector), kVector);
  }
}

void transform_integer_outputs(const IntegerStrip& strip) {
  constexpr int kRowVectors = 2 * kSide;
  const auto* points = reinterpret_cast<const Sums*>(strip.a);
  for (int row = 0; row < strip.rows; points += 2 * kIntegerPoints) {
    Sums half[kIntegerTileSide * kRowVectors];
#pragma nounroll
    for (int at = 0; at < kRowVectors; ++at) {
      Sums* to = opaque(half + at);
      mix_outputs(opaque(points + at), kRowVectors, [&](int y, Sums sum) { to[y * kRowVectors] = sum; });
    }
#pragma nounroll
    for (int y = 0; y < kIntegerTileSide; ++y, row += kIntegerTileSide) {
      const auto inverse = reinterpret_cast<Sums>(wasm_v128_load32_splat(opaque(&kInverseOf9)));
      const Sums* from = opaque(half + y * kRowVectors);
      v128_t sums[kIntegerTileRows][2];
#pragma unroll
      for (int v = 0; v < 2; ++v) {
        mix_outputs(from + v, 2,
                    [&](int x, Sums sum) { sums[x][v] = wasm_i32x4_shr(reinterpret_cast<v128_t>(sum * inverse), 6); });
      }
      store_results(strip, sums, opaque(strip.c_rows + row));
    }
  }
}

}  // namespace convlet::simd
