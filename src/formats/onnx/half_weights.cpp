#include "formats/onnx/half_weights.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "formats/onnx/evidence.h"
#include "formats/onnx/stored.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

constexpr float kLargestHalf = 65504;
// Below this, a half float has fewer than its 11 bits.
constexpr float kLeastNormalHalf = 0x1p-14F;
// With fewer, the Cast and its names take as much room as is saved.
constexpr size_t kFewestHalvedValues = 128;
// Before this opset, a Cast names its type in a string.
constexpr int kOpsetOfNumberedTypes = 6;

std::string half_name(const std::string& tensor) { return text("convlet.half/", tensor); }

// `place` is as in stored.h.
void rename_stored(Model& model, size_t place, const std::string& name) {
  const size_t count = model.initializers.size();
  (place < count ? model.initializers[place].name : model.nodes[place - count].outputs[0]) = name;
}

// Whether each slice along an axis is all zeros, or has its largest value where half floats are accurate. The axis has
// `count` positions, `stride` apart.
bool slices_fit_half(std::span<const float> values, size_t count, size_t stride) {
  std::vector<float> largest(count);
  for (size_t i = 0; i < values.size(); ++i) {
    const float size = std::abs(values[i]);
    if (!(size <= kLargestHalf)) return false;
    float& kept = largest[i / stride % count];
    if (size > kept) kept = size;
  }
  return std::ranges::all_of(largest, [](float size) { return size == 0 || size >= kLeastNormalHalf; });
}

}  // namespace

bool halve_parameter(Model& model, const Parameter& parameter, std::span<const float> values) {
  Tensor& tensor = stored_at(model, parameter.place);
  const Shape& shape = parameter.shape;
  // Biases, scales and statistics take little room, and the error of each would shift a whole channel.
  if (tensor.type != ElementType::Float || is_vector(shape) || values.size() < kFewestHalvedValues) return false;
  // The last two axes are a kernel's inputs and outputs, of which each may have a scale of its own.
  if (!slices_fit_half(values, shape.back(), 1) || !slices_fit_half(values, shape[shape.size() - 2], shape.back())) {
    return false;
  }
  tensor.type = ElementType::Float16;
  return true;
}

void cast_halved_parameters(Model& model, std::span<const Parameter* const> halved) {
  std::set<std::string> uncast;
  for (const Parameter* parameter : halved) {
    rename_stored(model, parameter->place, half_name(parameter->tensor));
    uncast.insert(parameter->tensor);
  }
  for (Node& node : std::exchange(model.nodes, {})) {
    for (const std::string& name : node.inputs) {
      if (uncast.erase(name) == 0) continue;
      Node cast{half_name(name), "Cast", {half_name(name)}, {name}};
      cast.attributes["to"] = model.opset < kOpsetOfNumberedTypes ? Attribute(std::string("FLOAT")) : int64_t{1};
      model.nodes.push_back(std::move(cast));
    }
    model.nodes.push_back(std::move(node));
  }
}

void widen_halved_parameters(Model& model) {
  std::map<std::string, int> uses;
  for (const ValueInfo& output : model.outputs) ++uses[output.name];
  for (const Node& node : model.nodes) {
    for (const std::string& name : node.inputs) ++uses[name];
  }
  const std::map<std::string, size_t> places = find_stored_places(model);
  std::set<std::string> dropped;
  for (const Node& node : model.nodes) {
    if (node.op_type != "Cast" || node.inputs.size() != 1 || node.outputs.size() != 1) continue;
    const std::string& name = node.inputs[0];
    const auto* to = node.attribute<int64_t>("to");
    // Another tool may have edited the file.
    if (name != half_name(node.outputs[0]) || !places.contains(name) || uses[name] != 1 || (to != nullptr && *to != 1))
      continue;
    Tensor& tensor = stored_at(model, places.at(name));
    if (tensor.type != ElementType::Float16) continue;
    tensor.bytes = Tensor::from_floats({}, tensor.shape, tensor.floats()).bytes;
    tensor.type = ElementType::Float;
    rename_stored(model, places.at(name), node.outputs[0]);
    dropped.insert(node.name);
  }
  for (Node& node : std::exchange(model.nodes, {})) {
    if (!dropped.contains(node.name)) model.nodes.push_back(std::move(node));
  }
}

}  // namespace convlet::onnx
