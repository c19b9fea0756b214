#include "backend/simd/kernel_list.h"

#include <utility>

namespace convlet::simd {
namespace {

// How far back the producer of a node's input is looked for.
constexpr size_t kRecentKernels = 64;
// Each kernel packs its own copy of a constant. A matrix that every step of a recurrent layer reads would take too much
// memory that way, so past this many bytes in further copies it is packed at each run.
constexpr int64_t kMostRepackedBytes = 1 << 26;

template <class... Ops>
bool is_any(const Op& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

// Null for a node that computes nothing.
KernelPtr choose_kernel(const Node& node, const Operands& operands) {
  if (operands.out[0].type != ElementType::Float) {
    if (KernelPtr kernel = make_runs_kernel(node.op, operands)) return kernel;
    if (is_any<op::Map, op::Reduce, op::Slice, op::Transpose>(node.op)) return make_integer_kernel(node.op, operands);
    if (const auto* resample = std::get_if<op::Resample>(&node.op)) return make_picking_kernel(*resample, operands);
  }
  return std::visit(
      [&]<class T>(const T& op) -> KernelPtr {
        if constexpr (std::is_same_v<T, op::Input> || std::is_same_v<T, op::Constant> ||
                      std::is_same_v<T, op::Variable> || std::is_same_v<T, op::Reshape>) {
          return nullptr;
        } else {
          return make_kernel(op, operands);
        }
      },
      node.op);
}

}  // namespace

KernelList::KernelList(const Plan& plan, int threads)
    : threads_(threads),
      arena_size_(plan.arena_bytes / int64_t{sizeof(float)}),
      locations_(plan.locations),
      addresses_(locations_.size()) {
  const Graph& graph = plan.graph;
  const std::vector<int> uses = graph.use_counts();
  auto run = plan.runs.begin();
  for (int at = 0; at < graph.node_count(); ++at) {
    if (run == plan.runs.end() || at != run->first) {
      add_node(graph, at, uses);
      continue;
    }
    const Operands operands = operands_of(graph, run->inputs, run->outputs);
    for (const ValueId input : run->inputs) hold_if_constant(graph, input);
    add_kernel(make_grouped_kernel(*run, operands, threads), operands, at);
    at = run++->end - 1;
  }
  for (const ValueId output : graph.outputs) hold_if_constant(graph, output);
}

void KernelList::place(float* memory) {
  if (std::exchange(arena_, memory) == memory) return;
  for (size_t value = 0; value < locations_.size(); ++value) {
    const int64_t offset = locations_[value].offset;
    if (offset != ValueLocation::kOutside) addresses_[value] = arena_ + offset / int64_t{sizeof(float)};
  }
}

Executor KernelList::executor() const {
  float* scratch = arena_ + arena_size_;
  return {threads_, scratch, scratch + shared_size_, static_cast<int>(local_size_)};
}

Operands KernelList::operands_of(const Graph& graph, const std::vector<ValueId>& inputs,
                                 const std::vector<ValueId>& outputs) const {
  const auto list = [&](const std::vector<ValueId>& values) {
    std::vector<Operand> operands;
    for (const ValueId value : values) {
      const auto* constant = graph.made_by<op::Constant>(locations_[value].storage);
      operands.push_back({graph.shape(value), address(value), constant ? constant->values.floats().data() : nullptr,
                          graph.element_type(value)});
    }
    return operands;
  };
  return {list(inputs), list(outputs)};
}

void KernelList::hold_if_constant(const Graph& graph, ValueId value) {
  const ValueId storage = locations_[value].storage;
  if (const auto* constant = graph.made_by<op::Constant>(storage)) {
    constants_.push_back(constant->values);
    set_address(storage, constant->values.floats().data());
  }
}

void KernelList::add_node(const Graph& graph, int position, const std::vector<int>& uses) {
  const Node& node = graph.nodes()[position];
  Operands operands = operands_of(graph, node.inputs, node.outputs);
  if (is_any<op::MatMul>(node.op) &&
      (uses[node.inputs[1]] - 1) * graph.byte_count(node.inputs[1]) > kMostRepackedBytes) {
    operands.in[1].constant = nullptr;
  }
  int latest = -1;
  for (const ValueId input : node.inputs) {
    const ValueId storage = locations_[input].storage;
    if (!is_source(graph.producer(storage).op)) latest = std::max(latest, graph.producer_index(storage));
  }
  for (const Call& call : std::span(calls_).last(std::min(calls_.size(), kRecentKernels))) {
    if (call.node == latest) operands.producer = call.kernel.get();
  }
  KernelPtr kernel = choose_kernel(node, operands);
  if (!kernel) return;
  probe::note_planned("wasm", node.op);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (i != 1 || !kernel->holds_filter) hold_if_constant(graph, node.inputs[i]);
  }
  add_kernel(std::move(kernel), operands, position);
}

void KernelList::add_kernel(KernelPtr kernel, const Operands& operands, int position) {
  shared_size_ = std::max(shared_size_, round_up(kernel->shared_size, kLineFloats));
  local_size_ = std::max(local_size_, round_up(kernel->local_size, kLineFloats));
  calls_.push_back({std::move(kernel), SanitizerGuard(operands), position});
}

}  // namespace convlet::simd
