// Walks a graph, and keeps track of where each value is.
#include "backend/webgpu/lowering.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#include "backend/probe.h"
#include "graph/error.h"

namespace convlet::webgpu {
namespace {

template <class T>
constexpr bool kHasShader = requires(Lowering& lowering, const T& op) { lowering.lower(op); };

// Steps in all. Beyond this, wasm is done sooner, even with the read-back.
constexpr int64_t kLongestSearch = int64_t{1} << 30;

int computed_size(ElementType type) { return std::max<int>(element_size(type), sizeof(uint32_t)); }

// Statistics and other vectors cost no memory to speak of, and overflow a half float most easily.
bool is_activation(const Shape& shape) { return rank(shape) > 2 && element_count(shape, 1, rank(shape) - 1) > 1; }

// Shaders count the elements of a padded line in 32 bits. `taps` is the most that a window may have.
bool fits_window(const Graph& graph, const Node& node, const Window& window, int taps) {
  const WindowAxis& x = window.x;
  const int channels = std::max(graph.shape(node.inputs[0]).back(), graph.shape(node.outputs[0]).back());
  return (x.span(x.output + 4) + x.pad) * channels < kMaxElements && int64_t{window.y.size} * x.size <= taps;
}

// What some primitives ask for beyond room for their tensors.
struct SizeRule {
  const Graph& graph;
  const Node& node;

  template <class T>
  bool operator()(const T& op) const {
    if constexpr (!kHasShader<T>) {
      return false;
    } else if constexpr (requires { op.groups; }) {
      return graph.element_type(node.inputs[0]) == ElementType::Float &&
             fits_window(graph, node, op.window, is_depthwise(graph, node, op.groups) ? kLongestLoop : kMaxElements);
    } else if constexpr (requires { op.window; }) {
      return fits_window(graph, node, op.window, kLongestLoop);
    } else {
      return true;
    }
  }

  // These two compare each element with all indices, or with all of its row.
  bool operator()(const op::Scatter& /*op*/) const { return is_worth_searching(count_of(1)); }
  bool operator()(const op::TopK& /*op*/) const {
    return is_worth_searching(quad_count(graph.shape(node.inputs[0])[1]));
  }

  int count_of(int input) const { return element_count(graph.shape(node.inputs[input])); }
  bool is_worth_searching(int steps) const {
    return steps <= kLongestLoop && int64_t{steps} * count_of(0) <= kLongestSearch;
  }

  bool operator()(const op::Resample& op) const {
    const Taps& taps = *op.taps;
    for (int row = 0; row < taps.rows(); ++row) {
      if (taps.starts[row + 1] - taps.starts[row] > kLongestLoop) return false;
    }
    return true;
  }
};

}  // namespace

bool can_lower(const Graph& graph, const Node& node, const DeviceTraits& device) {
  int64_t largest = 0;
  for (const auto* values : {&node.inputs, &node.outputs}) {
    for (const ValueId value : *values) {
      const int size = computed_size(graph.element_type(value));
      largest = std::max(largest, padded_bytes(element_count(graph.shape(value)), size));
    }
  }
  if (const auto* resample = std::get_if<op::Resample>(&node.op)) {
    const auto entries = std::max(resample->taps->starts.size(), resample->taps->sources.size());
    largest = std::max(largest, padded_bytes(entries, sizeof(int)));
  }
  // Beside its inputs a dispatch binds a result, and for integers perhaps the faults. A concatenation takes one at a
  // time.
  const bool has_integers = graph.element_type(node.outputs[0]) != ElementType::Float;
  const bool has_bindings = std::ssize(node.inputs) + 1 + has_integers <= device.storage_buffers ||
                            std::holds_alternative<op::Concat>(node.op);
  return largest <= device.binding_bytes && has_bindings && std::visit(SizeRule{graph, node}, node.op);
}

DispatchPlan lower(const Plan& plan, const DeviceTraits& device, bool half_precision) {
  return Lowering(plan, device, half_precision).run();
}

Lowering::Lowering(const Plan& plan, const DeviceTraits& device, bool half_precision)
    : plan_(plan),
      graph_(plan.graph),
      device_(device),
      half_precision_(half_precision && graph_.updates.empty()),
      tensors_(graph_.value_count()),
      in_place_(graph_.value_count(), -1) {
  for (size_t i = 0; i < graph_.updates.size(); ++i) {
    if (plan.in_place[i]) in_place_[graph_.updates[i].value] = graph_.updates[i].variable;
  }
}

DispatchPlan Lowering::run() && {
  for (; out_.node < graph_.node_count(); ++out_.node) {
    const int dispatches = out_.plan.dispatch_count;
    std::visit(
        [&]<class T>(const T& op) {
          if constexpr (kHasShader<T>) lower(op);
        },
        node().op);
    expect(tensors_[node().outputs[0]].storage >= 0, "only supported nodes are compiled");
    if (out_.plan.dispatch_count > dispatches) probe::note_planned("webgpu", node().op);
  }

  // Outputs are read after the run, when variables have changed, and the host does not widen bytes.
  for (const ValueId value : graph_.outputs) {
    Tensor tensor = tensors_[value];
    out_.node = graph_.producer_index(value);
    if (out_.storage(tensor).kind == Storage::Kind::Variable ||
        out_.storage(tensor).element_size < element_size(tensor.type)) {
      tensor = working(tensor.type, result_count());
      copy(tensors_[value], tensor);
    }
    out_.plan.outputs.push_back(tensor);
  }
  for (const auto& [index, value] : graph_.updates) {
    out_.node = graph_.producer_index(value);
    if (in_place_[value] < 0) copy(tensors_[value], variable(index, result_count()));
  }
  for (const Tensor output : out_.plan.outputs) out_.storage(output).last = std::numeric_limits<int>::max();
  return std::move(out_).finish();
}

void Lowering::lower(const op::Input& op) {
  const Tensor tensor = out_.add_storage(Storage::Kind::Working, op.type, element_size(op.type), result_count());
  out_.storage(tensor).first = 0;
  out_.plan.inputs.push_back(tensors_[node().outputs[0]] = tensor);
}

void Lowering::lower(const op::Constant& op) { tensors_[node().outputs[0]] = constant(op.type, op.values); }

void Lowering::lower(const op::Variable& op) { tensors_[node().outputs[0]] = variable(op.index, result_count()); }

void Lowering::lower(const op::Reshape& /*op*/) { tensors_[node().outputs[0]] = input(0); }

void Lowering::write_output(bool is_aligned, int index, int result) {
  const ValueId value = node().outputs[index];
  Tensor& tensor = tensors_[value];
  if (in_place_[value] >= 0) {
    tensor = variable(in_place_[value], result_count());
  } else if (tensor.storage < 0) {
    tensor = working(graph_.element_type(value), result_count());
    // Two halves share a word, so only a dispatch that stores whole quads can write them.
    const auto holds_it = [&](ValueId output) { return plan_.locations[output].storage == value; };
    if (half_precision_ && is_aligned && tensor.type == ElementType::Float && is_activation(result_shape()) &&
        !std::holds_alternative<op::Reduce>(node().op) && std::ranges::none_of(graph_.outputs, holds_it)) {
      out_.storage(tensor).element_size = 2;
    }
  }
  out_.write(result, tensor, is_aligned);
}

Tensor Lowering::working(ElementType type, int count) {
  return out_.add_storage(Storage::Kind::Working, type, computed_size(type), count);
}

Tensor Lowering::constant(ElementType type, SharedBytes values) {
  const int size = element_size(type);
  const Tensor tensor = out_.add_storage(Storage::Kind::Constant, type, size, values.bytes().size() / size);
  out_.storage(tensor).values = std::move(values);
  return tensor;
}

Tensor Lowering::variable(int index, int count) {
  const std::vector<Storage>& storages = out_.plan.storages;
  for (int at = 0; at < std::ssize(storages); ++at) {
    if (storages[at].kind == Storage::Kind::Variable && storages[at].index == index) return {at};
  }
  const Tensor tensor = out_.add_storage(Storage::Kind::Variable, ElementType::Float, sizeof(float), count);
  out_.storage(tensor).index = index;
  return tensor;
}

void Lowering::copy(Tensor from, Tensor to) {
  const int count = out_.storage(to).count;
  attach_copy({from, {1}}, {count}, count);
  out_.write(0, to, true);
  dispatch_map(count, count);
}

}  // namespace convlet::webgpu
