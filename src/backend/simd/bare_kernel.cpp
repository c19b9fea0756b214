#include "backend/simd/bare_kernel.h"

#include "backend/simd/vector.h"

namespace convlet::simd {
namespace {

constexpr int kRows = 4;
constexpr int kDepth = 256;

// Both operands are packed in reading order. The sums pass through memory, so no call can be optimised away.
[[gnu::noinline]] void run_tile(const float* a, const float* b, float* c) {
  Vec sums[2 * kRows];
#pragma unroll
  for (int i = 0; i < 2 * kRows; ++i) sums[i] = load(c + 4 * i);
  for (const float* end = a + kRows * kDepth; a != end; a = opaque(a + kRows), b = opaque(b + 8)) {
    const Vec left = load(b);
    const Vec right = load(b + 4);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Vec value = load_splat(a + r);
      sums[2 * r] = multiply_add(value, left, sums[2 * r]);
      sums[2 * r + 1] = multiply_add(value, right, sums[2 * r + 1]);
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * kRows; ++i) store(c + 4 * i, sums[i]);
}

}  // namespace

double bare_kernel(int iterations) {
  alignas(64) float a[kRows * kDepth];
  alignas(64) float b[8 * kDepth];
  alignas(64) float c[8 * kRows];
  fill_floats(a, 0.5F, kRows * kDepth);
  fill_floats(b, 0.25F, 8 * kDepth);
  fill_floats(c, 0, 8 * kRows);
  double operations = 0;
  for (int i = 0; i < iterations; ++i, operations += 2 * kRows * 8 * kDepth) run_tile(opaque(a), opaque(b), opaque(c));
  return operations;
}

}  // namespace convlet::simd
