#include "backend/simd/bare_kernel.h"

#include "backend/simd/vector.h"

namespace convlet::simd {
namespace {

constexpr int kRows = 4;
constexpr int kDepth = 256;

// The loop has the form that is fastest in tiles.cpp. The sums pass through memory, so no call can be optimised away.
[[gnu::noinline]] void run_tile(const float* a, const float* b, float* c, int depth) {
  Vec sums[2 * kRows];
#pragma unroll
  for (int i = 0; i < 2 * kRows; ++i) sums[i] = load(c + 4 * i);
  const float* rows[kRows];
#pragma unroll
  for (int r = 0; r < kRows; ++r) rows[r] = opaque(a + r * depth);
  const auto step = [&](int k) {
    const Vec left = load(b + 8 * k);
    const Vec right = load(b + 8 * k + 4);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Vec value = load_splat(rows[r] + k);
      sums[2 * r] = multiply_add(value, left, sums[2 * r]);
      sums[2 * r + 1] = multiply_add(value, right, sums[2 * r + 1]);
    }
  };
  for (;; depth -= 4, b = opaque(b + 4 * 8)) {
    step(0);
    if (depth == 1) break;
    step(1);
    if (depth == 2) break;
    step(2);
    if (depth == 3) break;
    step(3);
    if (depth == 4) break;
#pragma unroll
    for (int r = 0; r < kRows; ++r) rows[r] = opaque(rows[r] + 4);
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
  for (int i = 0; i < iterations; ++i, operations += 2 * kRows * 8 * kDepth) {
    run_tile(opaque(a), opaque(b), opaque(c), *opaque(&kDepth));
  }
  return operations;
}

}  // namespace convlet::simd
