#include "runtime/forward.h"

#include <utility>

#include "backend/reference/kernels.h"
#include "formats/onnx/node_context.h"
#include "formats/onnx/structure.h"
#include "graph/error.h"

namespace convlet {
namespace {

// `scores` holds the elements of `source`, reshaped and transposed. Tells how far apart in `source` the neighbours
// along the last axis of `scores` lie, or 0 if that varies.
int class_stride(Value scores, Value source) {
  const Graph& graph = *scores.graph;
  int stride = 1;
  for (ValueId at = scores.id; at != source.id; at = graph.producer(at).inputs[0]) {
    if (graph.made_by<op::Reshape>(at) != nullptr) continue;
    const auto* transpose = graph.made_by<op::Transpose>(at);
    if (transpose == nullptr) return 0;
    const Shape& shape = graph.shape(at);
    int axis = rank(shape) - 1;
    while (axis >= 0 && (shape[axis] != scores.size(-1) || element_count(shape, axis + 1, rank(shape)) != stride)) {
      --axis;
    }
    if (axis < 0) return 0;
    stride = element_count(graph.shape(graph.producer(at).inputs[0]), transpose->permutation[axis] + 1, rank(shape));
  }
  return stride;
}

bool takes_one_sample(const onnx::Model& model) {
  if (model.inputs.size() != 1) return false;
  const auto& shape = model.inputs[0].shape;
  return shape && !shape->empty() && shape->front().size == 1;
}

}  // namespace

Forward::Forward(Graph& graph, const Network& network, const std::vector<Feed>& feeds,
                 std::function<Value(int)> parameter_value)
    : graph_(graph), model_(network.model()) {
  options_.evaluate = reference::evaluate;
  options_.parameters = network.parameters();
  options_.parameter_value = [make = std::move(parameter_value), made = std::map<int, Value>()](int parameter) mutable {
    Value& value = made[parameter];
    if (!value) value = make(parameter);
    return value;
  };
  for (const Feed& feed : feeds) lowered_.tensors[feed.tensor] = add_feed(graph, feed);
  if (feeds.size() != 1 || !takes_one_sample(model_)) return;
  Value& fed = lowered_.tensors[feeds[0].tensor].value;
  if (!fed || fed.rank() == 0 || fed.size(0) < 2) return;
  options_.repeats = fed.size(0);
  fed = widener_.emplace(fed).sample();
}

void Forward::train(std::set<std::string> nodes, Value random_key) {
  if (widener_) widener_->share_sums(nodes);
  options_.training_nodes = std::move(nodes);
  options_.random_key = random_key;
}

void Forward::lower(const std::vector<std::string>& names) {
  onnx::Lowered more = onnx::lower(graph_, model_, std::move(lowered_.tensors), names, options_);
  lowered_.tensors = std::move(more.tensors);
  lowered_.statistics.insert(more.statistics.begin(), more.statistics.end());
}

onnx::Operand Forward::lowered(const std::string& name) {
  lower({name});
  return lowered_.tensors.at(name);
}

Value Forward::widen(Value value) { return widener_ && value ? widener_->widen(value) : value; }

std::map<std::string, onnx::Operand> Forward::tensors(const std::vector<std::string>& names) {
  lower(names);
  std::map<std::string, onnx::Operand> tensors = lowered_.tensors;
  for (auto& [name, operand] : tensors) {
    operand.value = widen(operand.value);
    operand.high = widen(operand.high);
  }
  return tensors;
}

onnx::Operand Forward::tensor(const std::string& name) { return tensors({name}).at(name); }

std::map<int, Value> Forward::statistics() {
  std::map<int, Value> statistics = lowered_.statistics;
  for (auto& [parameter, value] : statistics) value = widen(value);
  return statistics;
}

Value Forward::with_batch_axis(Value value) const {
  if (!value || !takes_one_sample(model_) || (value.rank() > 0 && value.size(0) == 1)) return value;
  Shape shape = value.shape();
  shape.insert(shape.begin(), 1);
  return reshape(value, shape);
}

Value Forward::first_output() { return widen(with_batch_axis(lowered(model_.outputs.at(0).name).value)); }

const onnx::Node* Forward::closing_activation() {
  const onnx::Node* closing = onnx::closing_activation(model_);
  if (closing == nullptr || closing->op_type == "Sigmoid") return closing;
  const onnx::Operand raw = lowered(closing->inputs[0]);
  if (!raw.value) return nullptr;
  const Shape shape = raw.shape();
  // Before opset 13, the axis and all after it count as one.
  const bool merges = model_.opset < 13;
  const auto* stated = closing->attribute<int64_t>("axis");
  const int usual = merges ? 1 : -1;
  const int first = onnx::checked_axis(stated != nullptr ? *stated : usual, rank(shape));
  const int last = merges ? rank(shape) : first + 1;
  // Unlike the raw value, a new one cannot merge with the reshapes and transposes after it.
  const Value stand_in = detach(raw.value);
  const Value arranged = scores(closing, {.type = raw.type, .value = stand_in});
  const int classes = arranged.size(-1);
  if (classes != element_count(shape, first, last)) return nullptr;
  return classes == 1 || class_stride(arranged, stand_in) == element_count(shape, last, rank(shape)) ? closing
                                                                                                     : nullptr;
}

Value Forward::logits() {
  const onnx::Node* closing = closing_activation();
  return widen(scores(closing, closing != nullptr ? lowered(closing->inputs[0]) : onnx::Operand()));
}

Value Forward::scores(const onnx::Node* closing, const onnx::Operand& result) {
  const std::string& output = model_.outputs.at(0).name;
  std::map<std::string, onnx::Operand> before_bypass;
  if (closing != nullptr) {
    before_bypass = lowered_.tensors;
    lowered_.tensors[closing->outputs[0]] = result;
  }
  const onnx::Operand operand = lowered(output);
  if (closing != nullptr) lowered_.tensors = std::move(before_bypass);
  Value scores = with_batch_axis(operand.value);
  if (!onnx::is_floating(operand.type) || scores.rank() == 0) {
    fail("UNSUPPORTED", "The output \"", output, "\" holds no class scores: it has the type ",
         onnx::type_name(operand.type), " and the shape ", operand.shape(), ".");
  }
  if (scores.rank() == 1) return reshape(scores, {scores.size(0), 1});
  if (scores.rank() != 4) return scores;
  if (onnx::is_channels_first(model_, output)) scores = transpose(scores, {0, 2, 3, 1});
  return scores.size(1) * scores.size(2) == 1 ? reshape(scores, {scores.size(0), scores.size(3)}) : scores;
}

bool Forward::ends_in_sigmoid() const {
  const onnx::Node* closing = onnx::closing_activation(model_);
  return closing != nullptr && closing->op_type == "Sigmoid";
}

}  // namespace convlet
