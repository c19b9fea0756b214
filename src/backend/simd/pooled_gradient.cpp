// When a pool's gradient stays compact, how it is written, and the micro-kernel that its readers share.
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

bool can_be_compact(const Graph& graph, const Node& node, const Window& pool) {
  const auto* source = graph.made_by<op::MaxPool>(node.inputs[1]);
  if (source == nullptr || node.inputs[1] == graph.producer(node.inputs[1]).outputs[0] || source->window != pool) {
    return false;
  }
  const int count = element_count(graph.shape(node.inputs[0]));
  return separates(pool.y) && separates(pool.x) && count >= 4 &&
         count <= element_count(graph.shape(node.outputs[0])) / 3;
}

// The compact gradient that this node would read faster than a dense one, or -1. With less work for each winner than is
// asked here, listing the winners costs more than it saves.
ValueId sparse_operand(const Graph& graph, const Node& node) {
  if (const auto* op = std::get_if<op::ConvFilterGradient>(&node.op)) {
    if (suits_window_sums(*op, graph.shape(node.inputs[0])[3])) return node.inputs[1];
  } else if (const auto* op = std::get_if<op::ConvInputGradient>(&node.op)) {
    const auto& [y, x] = op->window;
    const Shape& filter = graph.shape(node.inputs[1]);
    if (op->groups == 1 && y.dilation == 1 && x.dilation == 1 && y.stride == 1 && x.stride == 1 &&
        x.size * filter[2] >= 3 * kUnit && y.size * filter[3] >= 32) {
      return node.inputs[0];
    }
  }
  return -1;
}

class CompactPoolGradientKernel final : public Kernel {
 public:
  explicit CompactPoolGradientKernel(const Operands& operands)
      : dy_(operands.in[0].address),
        winners_(operands.in[1].address),
        output_(operands.out[0].address),
        count_(element_count(operands.in[0].shape)) {
    probe::note(Choice::Pooled);
  }

  void run(const Crew& crew) override {
    crew.ranges(count_, kTaskFloats, [&](int begin, int end, float* /*local*/) {
      const float* dy = *dy_;
      const float* winners = *winners_;
      float* taps = *output_ + count_;
      copy_floats(*output_ + begin, dy + begin, end - begin);
      for (int i = begin; i < end; i += 4) {
        const Vec tap = choose(load_some(dy + i, end - i) == Vec{}, constant<CompactGradient::kNoWinner>(),
                               load_some(winners + i, end - i));
        // Adding 2^23 leaves a small whole number in a float's lowest byte.
        const v128_t words = bits(tap + constant<0x1p23F>());
        wasm_v128_store32_lane(taps + i / 4, wasm_i8x16_swizzle(words, wasm_i32x4_const_splat(0x0c080400)), 0);
      }
    });
  }

 private:
  Address dy_;
  Address winners_;
  Address output_;
  int count_;
};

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

std::vector<bool> find_compact_gradients(const Graph& graph) {
  std::vector<int> dense_uses = graph.use_counts();
  for (const Node& node : graph.nodes()) {
    if (const ValueId value = sparse_operand(graph, node); value >= 0) --dense_uses[value];
  }
  std::vector<bool> compact(graph.value_count());
  for (const Node& node : graph.nodes()) {
    if (const auto* op = std::get_if<op::MaxPoolGradient>(&node.op)) {
      compact[node.outputs[0]] = dense_uses[node.outputs[0]] == 0 && can_be_compact(graph, node, op->window);
    }
  }
  return compact;
}

KernelPtr make_compact_pool_gradient(const Operands& operands) {
  return std::make_unique<CompactPoolGradientKernel>(operands);
}

SparseSum sparse_sum(int unit_count, bool adjacent) {
  static constexpr auto kSums = sum_table(std::make_integer_sequence<int, kMostUnits>());
  return kSums[unit_count - 1][adjacent ? 1 : 0];
}

}  // namespace convlet::simd
