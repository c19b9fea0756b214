// When the pooled gradients are worth it, and what the two share: the packing of winners, and the micro-kernel.
#include "backend/simd/pooled_gradient.h"

#include <array>
#include <utility>

#include "backend/simd/filter_gradient.h"

namespace convlet::simd {
namespace {

// Windows that do not overlap, and that all begin inside the image, so that each winner is a pixel of its own.
bool separates(const WindowAxis& axis) {
  return axis.dilation == 1 && axis.pad == 0 && axis.size == axis.stride && axis.size <= 15 &&
         (axis.output - 1) * axis.stride < axis.input;
}

template <int kUnits, bool kAdjacent>
void add_terms(const SparseTerm* term, const SparseTerm* end, const float* base, const int* units, float* sums) {
  const char* starts[kUnits];
#pragma unroll
  for (int u = 0; u < kUnits; ++u) starts[u] = opaque(reinterpret_cast<const char*>(base + units[kAdjacent ? 0 : u]));
  Vec totals[2 * kUnits] = {};
  for (; term != end; term = opaque(term + 1)) {
    const Vec value = load_splat(&term->value);
    const auto* from = reinterpret_cast<const float*>(opaque(starts[0] + term->offset));
#pragma unroll
    for (int u = 0; u < kUnits; ++u) {
      if (u > 0) from = kAdjacent ? from + kUnit : reinterpret_cast<const float*>(opaque(starts[u] + term->offset));
      totals[2 * u] = multiply_add(value, load(from), totals[2 * u]);
      totals[2 * u + 1] = multiply_add(value, load(from + 4), totals[2 * u + 1]);
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * kUnits; ++i) store(sums + 4 * i, load(sums + 4 * i) + totals[i]);
}

template <int... kIndex>
constexpr auto sum_table(std::integer_sequence<int, kIndex...> /*units*/) {
  return std::array{std::array<SparseSum, 2>{add_terms<kIndex + 1, false>, add_terms<kIndex + 1, true>}...};
}

}  // namespace

// Below these thresholds on the work for each winner, listing the winners costs more than it saves.
[[clang::minsize]] bool gains_from_winners(const Graph& graph, const Node& gradient, const Window& pool) {
  if (!separates(pool.y) || !separates(pool.x)) return false;
  if (const auto* op = std::get_if<op::ConvFilterGradient>(&gradient.op)) {
    return suits_window_sums(*op, graph.shape(gradient.inputs[0])[3]);
  }
  const auto& op = std::get<op::ConvInputGradient>(gradient.op);
  const auto& [y, x] = op.window;
  const Shape& filter = graph.shape(gradient.inputs[1]);
  return op.groups == 1 && y.dilation == 1 && x.dilation == 1 && y.stride == 1 && x.stride == 1 &&
         x.size * filter[2] >= 3 * kUnit && y.size * filter[3] >= 32;
}

const uint8_t* WinnerBytes::pack(float* into, const Executor& executor) const {
  executor.ranges(count_, kTaskFloats, [&](int begin, int end, float* /*local*/) {
    const float* dy = *dy_;
    const float* winners = *winners_;
    float* bytes = into;
    for (int i = begin; i < end; i += 4) {
      const Vec tap =
          choose(load_some(dy + i, end - i) == Vec{}, constant<kNoWinner>(), load_some(winners + i, end - i));
      // Adding 2^23 leaves a small whole number in a float's lowest byte.
      const v128_t words = bits(tap + constant<0x1p23F>());
      wasm_v128_store32_lane(bytes + i / 4, wasm_i8x16_swizzle(words, wasm_i32x4_const_splat(0x0c080400)), 0);
    }
  });
  return reinterpret_cast<const uint8_t*>(into);
}

SparseSum sparse_sum(int unit_count, bool adjacent) {
  static constexpr auto kSums = sum_table(std::make_integer_sequence<int, kMostUnits>());
  return kSums[unit_count - 1][adjacent ? 1 : 0];
}

}  // namespace convlet::simd
