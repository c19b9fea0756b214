#include "backend/simd/sparse_product.h"

#include <algorithm>
#include <bit>

#include "backend/simd/pooled_gradient.h"

namespace convlet::simd {
namespace {

// Rows of B that are taken at a time. With six panels they fill most of L1.
constexpr int kSparseSlab = 128;

// A bit for each of up to 32 floats that is not zero.
uint32_t nonzero_bits(const float* from, int count) {
  uint32_t found = 0;
  int i = 0;
  for (; i + 16 <= count; i += 16) {
    const auto test = [&](int at) { return load(from + i + at) != Vec{}; };
    const v128_t bytes =
        wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(test(0), test(4)), wasm_i16x8_narrow_i32x4(test(8), test(12)));
    found |= wasm_i8x16_bitmask(bytes) << i;
  }
#pragma nounroll
  for (; i < count; ++i) found |= (from[i] != 0 ? 1U : 0U) << i;
  return found;
}

[[gnu::noinline]] SparseTerm* list_nonzeros(SparseTerm* term, const float* from, int count) {
  for (int first = 0; first < count; first += 32) {
    for (uint32_t left = nonzero_bits(from + first, std::min(32, count - first)); left != 0; left &= left - 1) {
      const int k = first + __builtin_ctz(left);
      *term++ = {k * kPanel * static_cast<int>(sizeof(float)), from[k]};
    }
  }
  return term;
}

// Judges by the start of a few rows. The costs are rough cycles for each input, on x86.
bool is_sparse_enough(const Product& product) {
  constexpr int kSamples = 6;
  constexpr int kDepth = 64;
  int nonzeros = 0;
  for (int i = 0; i < kSamples; ++i) {
    const float* row = product.a + product.a_rows[(2 * i + 1) * product.rows / (2 * kSamples)];
    const int count = std::popcount(nonzero_bits(row, 32)) + std::popcount(nonzero_bits(row + 32, 32));
    if (count == kDepth) return false;
    nonzeros += count;
  }
  const float share = static_cast<float>(nonzeros) / (kSamples * kDepth);
  const float dense = static_cast<float>(product.columns) / kPanel;
  return 1 + 0.1F * dense + share * (2.5F + 1.4F * dense) < dense;
}

// Continues the sums at `from`, or starts them from zero, and stores them at `to`.
template <int kPanels>
[[gnu::noinline]] void add_row(const SparseTerm* term, const SparseTerm* end, const float* b, int panel_step,
                               const float* from, float* to, const BiasAndClamp& bounds) {
  Vec sums[2 * kPanels] = {};
  if (from != nullptr) {
#pragma unroll
    for (int i = 0; i < 2 * kPanels; ++i) sums[i] = load(from + 4 * i);
  }
  for (; term != end; term = opaque(term + 1)) {
    const Vec value = load_splat(&term->value);
    const auto* weights = reinterpret_cast<const float*>(opaque(reinterpret_cast<const char*>(b) + term->offset));
#pragma unroll
    for (int i = 0; i < 2 * kPanels; i += 2, weights = opaque(weights + panel_step)) {
      sums[i] = multiply_add(value, load(weights), sums[i]);
      sums[i + 1] = multiply_add(value, load(weights + 4), sums[i + 1]);
    }
  }
  const Vec low = load_splat(&bounds.low);
  const Vec high = load_splat(&bounds.high);
#pragma unroll
  for (int i = 0; i < 2 * kPanels; ++i) store(to + 4 * i, clamp(sums[i], low, high));
}

}  // namespace

int sparse_scratch_size(int rows) { return rows * (2 * kSparseSlab + 1) + 1; }

void multiply_skipping_zeros(const Product& product, float* scratch) {
  int* starts = reinterpret_cast<int*>(scratch);
  auto* terms = reinterpret_cast<SparseTerm*>(starts + product.rows + 1);
  if (product.columns < 4 * kPanel || !is_sparse_enough(product)) return multiply(product);

  int column = 0;
  starts[0] = 0;
  for (int k = 0; k < product.run_length; k += kSparseSlab) {
    const int depth = std::min(kSparseSlab, product.run_length - k);
    for (int row = 0; row < product.rows; ++row) {
      starts[row + 1] =
          static_cast<int>(list_nonzeros(terms + starts[row], product.a + product.a_rows[row] + k, depth) - terms);
    }
    const BiasAndClamp bounds = k + depth == product.run_length ? product.bias_and_clamp : BiasAndClamp{};
    for (column = 0; product.columns - column >= 4 * kPanel;) {
      const int left = (product.columns - column) / kPanel;
      const int panels = left >= 6 && left / 2 != 4 ? 6 : 4;
      const float* b = product.b + column / kPanel * product.panel_step + k * kPanel;
      for (int panel = 0; panel < panels; ++panel) touch_lines(b + panel * product.panel_step, depth * kPanel);
      for (int row = 0; row < product.rows; ++row) {
        float* sums = product.c + product.c_rows[row] + column;
        (panels == 6 ? add_row<6> : add_row<4>)(terms + starts[row], terms + starts[row + 1], b, product.panel_step,
                                                k > 0 ? sums : product.bias_and_clamp.from_column(column).bias, sums,
                                                bounds);
      }
      column += panels * kPanel;
    }
  }
  Product rest = product;
  rest.columns -= column;
  rest.b += column / kPanel * product.panel_step;
  rest.c += column;
  rest.bias_and_clamp = product.bias_and_clamp.from_column(column);
  multiply(rest);
}

}  // namespace convlet::simd
