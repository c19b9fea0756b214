// Render passes that move elements: reshapes, transposes, slices, concatenation and resampling.
#include "backend/webgl/lowering.h"

namespace convlet::webgl {
namespace {

// A distance in a tensor.
struct Offset {
  int rows = 0;
  int channels = 0;
};

Offset step_along(const Shape& shape, int axis, int distance) {
  if (axis == rank(shape) - 1) return {0, distance};
  return {distance * element_count(shape, axis + 1, rank(shape) - 1), 0};
}

// `steps` has the distance in the source for each axis of the target.
void add_strided_copy(Lowering& lowering, const Node& node, Offset origin, const std::vector<Offset>& steps) {
  const Shape& shape = lowering.shape(node.outputs[0]);
  const Offset lane = steps.empty() ? Offset{0, 1} : steps.back();
  const bool whole = lane.channels == 1 && origin.channels % kLanes == 0;
  std::vector<int> axes;
  for (int axis = rank(shape) - 2; axis >= 0; --axis) {
    axes.insert(axes.end(), {shape[axis], steps[axis].rows, steps[axis].channels, 0});
  }
  RenderPass pass{{"strided_copy.glsl"}, {lowering.read(node.inputs[0])}, {lowering.write(node.outputs[0])}};
  pass.define("AXES", std::max(rank(shape) - 1, 0));
  pass.define("WHOLE_TEXELS", whole);
  pass.set("origin", {origin.rows, origin.channels, lane.rows, lane.channels});
  pass.set("axes", std::move(axes));
  pass.fetches = whole ? 1 : kLanes;
  lowering.add(std::move(pass));
}

// The table that resample.glsl describes.
std::vector<float> tap_table(const Taps& taps) {
  std::vector<float> table;
  const auto append = [&](int position, float value) {
    table.insert(table.end(), {static_cast<float>(position >> 16), static_cast<float>(position & 0xffff), value, 0});
  };
  for (int row = 0; row < taps.rows(); ++row) {
    append(taps.rows() + taps.starts[row], static_cast<float>(taps.starts[row + 1] - taps.starts[row]));
  }
  for (size_t k = 0; k < taps.sources.size(); ++k) append(taps.sources[k], taps.weights[k]);
  return table;
}

}  // namespace

RenderPass reshape_pass(StoredTensor from, StoredTensor to, bool whole) {
  RenderPass pass{{"reshape.glsl"}, {from}, {to}};
  pass.define("WHOLE_TEXELS", whole);
  pass.set("sizes", {from.matrix.channels});
  pass.fetches = whole ? 1 : kLanes;
  return pass;
}

int64_t resample_iterations(const op::Resample& op, const Shape& shape) {
  const std::vector<int>& starts = op.taps->starts;
  int64_t longest = 0;
  for (int row = 0; row < op.taps->rows(); ++row) longest = std::max<int64_t>(longest, starts[row + 1] - starts[row]);
  return (longest + 1) * (op.axis == rank(shape) - 1 ? kLanes : 1);
}

void lower_op(Lowering& lowering, const Node& node, const op::Resample& op) {
  const Shape& shape = lowering.shape(node.inputs[0]);
  const bool across = op.axis == rank(shape) - 1;
  const Floats table = std::make_shared<const std::vector<float>>(tap_table(*op.taps));
  RenderPass pass{
      {"resample.glsl"},
      {lowering.read(node.inputs[0]), lowering.constant({static_cast<int>(table->size()) / kLanes, kLanes}, table)},
      {lowering.write(node.outputs[0])}};
  pass.define("ALONG_CHANNELS", across);
  pass.set("sizes", {op.taps->rows(), shape[op.axis], step_along(shape, op.axis, 1).rows});
  pass.fetches = 2 * resample_iterations(op, shape);
  lowering.add(std::move(pass));
}

void lower_op(Lowering& lowering, const Node& node, const op::Slice& op) {
  const Shape& shape = lowering.shape(node.inputs[0]);
  std::vector<Offset> steps;
  steps.reserve(shape.size());
  // A step that is never taken may be too large to multiply.
  const int step = op.count > 1 ? op.step : 1;
  for (int axis = 0; axis < rank(shape); ++axis) steps.push_back(step_along(shape, axis, axis == op.axis ? step : 1));
  add_strided_copy(lowering, node, step_along(shape, op.axis, op.start), steps);
}

void lower_op(Lowering& lowering, const Node& node, const op::Transpose& op) {
  std::vector<Offset> steps;
  steps.reserve(op.permutation.size());
  for (const int axis : op.permutation) steps.push_back(step_along(lowering.shape(node.inputs[0]), axis, 1));
  add_strided_copy(lowering, node, {}, steps);
}

void lower_op(Lowering& lowering, const Node& node, const op::Concat& op) {
  const Shape& shape = lowering.shape(node.outputs[0]);
  const bool across = op.axis == rank(shape) - 1;
  const int unit = across ? 1 : step_along(shape, op.axis, 1).rows;
  RenderPass pass{{"concat.glsl"}};
  std::vector<int> parts;
  int start = 0;
  bool whole = rank(shape) > 1;  // a vector's length may be the batch size
  for (const ValueId input : node.inputs) {
    const int length = lowering.shape(input)[op.axis] * unit;
    pass.sources.push_back(lowering.read(input));
    parts.insert(parts.end(), {start, length, 0, 0});
    whole = whole && (!across || start % kLanes == 0);
    start += length;
  }
  pass.define("ALONG_CHANNELS", across);
  pass.define("WHOLE_TEXELS", whole);
  pass.set("sizes", {start});
  pass.set("parts", std::move(parts));
  pass.fetches = whole ? 1 : kLanes;
  pass.targets = {lowering.write(node.outputs[0])};
  lowering.add(std::move(pass));
}

}  // namespace convlet::webgl
