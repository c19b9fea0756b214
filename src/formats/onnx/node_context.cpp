#include "formats/onnx/node_context.h"

#include <algorithm>
#include <utility>

#include "graph/error.h"

namespace convlet::onnx {

NodeContext::NodeContext(Graph& graph, const Node& node, int opset, std::vector<Operand> inputs)
    : graph(graph), opset(opset), node_(node), inputs_(std::move(inputs)) {}

std::vector<Operand> NodeContext::lower(const Operator& op) {
  op.lower(*this);
  for (const auto& [name, attribute] : node_.attributes) {
    if (std::find(read_.begin(), read_.end(), &attribute) == read_.end()) {
      fail("UNSUPPORTED", "The attribute \"", name, "\" is not supported with these inputs at opset ", opset, ".");
    }
  }
  return std::move(outputs_);
}

Value NodeContext::lower_as(const char* op_type, const Value& first, const Value& second) {
  std::vector<Operand> operands{{.value = first}, {.value = second}};
  inputs_.swap(operands);
  find_operator({.op_type = op_type})->lower(*this);
  inputs_.swap(operands);
  return std::exchange(outputs_, {})[0].value;
}

bool NodeContext::has_input(int index) const {
  return index >= 0 && index < input_count() && inputs_[index].type != ElementType::Undefined;
}

const Operand& NodeContext::operand(int index) const {
  if (!has_input(index)) fail("INVALID_MODEL", "Input ", index, " is missing.");
  return inputs_[index];
}

Value NodeContext::input(int index) const {
  const Operand& given = operand(index);
  expect(static_cast<bool>(given.value), "an operator computes only with the inputs that its row declares");
  return given.type == ElementType::Bool ? cast(given.value, ElementType::Float) : given.value;
}

const Tensor& NodeContext::known(int index) const {
  if (!operand(index).known) throw_needs_values(text("The values of \"", node_.inputs[index], "\""));
  return *inputs_[index].known;
}

double NodeContext::known_number(int index) const {
  require(element_count(shape(index)) == 1, "A scalar input must have one element");
  return known(index).doubles()[0];
}

Value NodeContext::scalar_input(int index) const { return reshape(input(index), {}); }

bool NodeContext::has(const char* name) const { return node_.attributes.contains(name); }

const Attribute* NodeContext::find(const char* name) {
  const auto found = node_.attributes.find(name);
  return found == node_.attributes.end() ? nullptr : read_.emplace_back(&found->second);
}

template <class T>
const T* NodeContext::typed(const char* name, bool required) {
  const Attribute* attribute = find(name);
  const T* value = std::get_if<T>(attribute);
  if (value == nullptr && (required || attribute != nullptr)) {
    fail("INVALID_MODEL", "The attribute \"", name, attribute != nullptr ? "\" has the wrong type." : "\" is missing.");
  }
  return value;
}

int64_t NodeContext::integer(const char* name) { return *typed<int64_t>(name, true); }

int64_t NodeContext::integer(const char* name, int64_t fallback) { return has(name) ? integer(name) : fallback; }

float NodeContext::number(const char* name, float fallback) {
  const auto* value = typed<float>(name);
  return value != nullptr ? *value : fallback;
}

std::string NodeContext::word(const char* name, const char* fallback) {
  const auto* value = typed<std::string>(name);
  return value != nullptr ? *value : fallback;
}

const Tensor& NodeContext::tensor(const char* name) { return *typed<Tensor>(name, true); }

Integers NodeContext::integers(const char* name, int input) {
  if (has_input(input)) return known(input).integers();
  const auto* values = typed<Integers>(name);
  return values != nullptr ? *values : Integers();
}

std::vector<float> NodeContext::numbers(const char* name, int input) {
  if (has_input(input)) return known(input).floats();
  const auto* values = typed<std::vector<float>>(name);
  return values != nullptr ? *values : std::vector<float>();
}

int NodeContext::axis(int rank, int fallback) { return checked_axis(integer("axis", fallback), rank); }

void NodeContext::output(const Value& value) { output(value, type(0)); }

void NodeContext::output(Value value, ElementType type) {
  if (type == ElementType::Bool) value = cast(value, type, true);
  if (value.type() != computed_type(type))
    fail("UNSUPPORTED", "This operator is not supported on ", type_name(type), ".");
  outputs_.push_back({.type = type, .value = value});
}

void NodeContext::output(Tensor tensor) {
  outputs_.push_back({.type = tensor.type, .known = std::make_shared<const Tensor>(std::move(tensor))});
}

void NodeContext::output_integers(const Value& value, const Value& as_floats) {
  output(value, value.type());
  outputs_.back().as_floats = as_floats;
}

void throw_needs_values(const std::string& subject) {
  throw NeedsValues(text(subject,
                         " must be known before the model runs, for this call. Use run or predict, or train only the "
                         "part before this node."));
}

void require(bool holds, const char* rule) {
  if (!holds) fail("INVALID_MODEL", rule, ".");
}

int checked_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail("SHAPE_MISMATCH", "A tensor with ", rank, " axes has no axis ", axis, ".");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> checked_axes(std::span<const int64_t> axes, int rank) {
  std::vector<int> checked;
  for (const int64_t axis : axes) {
    const int position = checked_axis(axis, rank);
    require(std::find(checked.begin(), checked.end(), position) == checked.end(), "An axis must not be named twice");
    checked.push_back(position);
  }
  return checked;
}

int checked_size(int64_t size) {
  if (size < 0) fail("SHAPE_MISMATCH", "An axis would have the size ", size, ".");
  if (size > kMaxElements) {
    fail("LIMIT_EXCEEDED", "An axis would have the size ", size, "; the limit is ", kMaxElements, ".");
  }
  return static_cast<int>(size);
}

Shape checked_shape(std::span<const int64_t> sizes) {
  Shape shape;
  for (const int64_t size : sizes) shape.push_back(checked_size(size));
  check_shape(shape);
  return shape;
}

namespace {

std::vector<int> channels_last_order(Value x) {
  if (x.rank() < 2) fail("SHAPE_MISMATCH", "The shape ", x.shape(), " lacks an axis for the batch or the channels.");
  std::vector<int> order = axis_range(1, x.rank());
  order[0] = 0;
  order.push_back(1);
  return order;
}

}  // namespace

Value channels_last(const Value& x) { return transpose(x, channels_last_order(x)); }

Value channels_first(const Value& x) { return transpose(x, inverse_permutation(channels_last_order(x))); }

}  // namespace convlet::onnx
