// Operators that keep every element once, in another shape or order.
#include <algorithm>
#include <array>

#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

bool contains(const std::vector<int>& axes, int axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

void lower_reshape(NodeContext& node) {
  const Shape input = node.shape(0);
  const bool zero_copies = !node.flag("allowzero");
  Integers sizes = node.known(1).integers();
  int free = -1;
  for (int axis = 0; axis < static_cast<int>(sizes.size()); ++axis) {
    if (sizes[axis] == 0 && zero_copies) sizes[axis] = input[checked_axis(axis, rank(input))];
    if (sizes[axis] != -1) continue;
    require(free < 0, "Only one size may be -1");
    free = axis;
    sizes[axis] = 1;
  }
  Shape shape = checked_shape(sizes);
  if (free >= 0) {
    const int rest = element_count(shape);
    shape[free] = -1;
    if (rest == 0 || element_count(input) % rest != 0) {
      fail("SHAPE_MISMATCH", "The shape ", input, " cannot be reshaped to ", shape, ".");
    }
    shape[free] = element_count(input) / rest;
  }
  node.output(reshape(node.input(0), shape));
}

void lower_flatten(NodeContext& node) {
  const Shape shape = node.shape(0);
  const int axis = node.integer("axis", 1) == rank(shape) ? rank(shape) : node.axis(rank(shape), 1);
  node.output(reshape(node.input(0), {element_count(shape, 0, axis), element_count(shape, axis, rank(shape))}));
}

void lower_squeeze(NodeContext& node) {
  const Shape input = node.shape(0);
  const std::vector<int> axes = checked_axes(node.integers("axes", 1), rank(input));
  Shape shape;
  for (int axis = 0; axis < rank(input); ++axis) {
    const bool dropped = axes.empty() ? input[axis] == 1 : contains(axes, axis);
    if (dropped && input[axis] != 1) fail("SHAPE_MISMATCH", "Axis ", axis, " of the shape ", input, " is not 1.");
    if (!dropped) shape.push_back(input[axis]);
  }
  node.output(reshape(node.input(0), shape));
}

void lower_unsqueeze(NodeContext& node) {
  const Shape input = node.shape(0);
  const Integers listed = node.integers("axes", 1);
  Shape shape(input.size() + listed.size(), 1);
  check_shape(shape);
  const std::vector<int> axes = checked_axes(listed, rank(shape));
  for (int axis = 0, next = 0; axis < rank(shape); ++axis) {
    if (!contains(axes, axis)) shape[axis] = input[next++];
  }
  node.output(reshape(node.input(0), shape));
}

void lower_transpose(NodeContext& node) {
  const Value x = node.input(0);
  std::vector<int> order = axis_range(0, x.rank());
  std::reverse(order.begin(), order.end());
  node.output(transpose(x, node.has("perm") ? checked_axes(node.integers("perm"), x.rank()) : order));
}

int read_block_size(NodeContext& node) {
  require(rank(node.shape(0)) == 4, "The input must have four axes");
  const int64_t block = node.integer("blocksize");
  require(block > 0 && block < 1 << 14, "The block size must lie between 1 and 16383");
  return static_cast<int>(block);
}

// These two work channels-last, like the convolutions around them.
void lower_depth_to_space(NodeContext& node) {
  const int block = read_block_size(node);
  const Value x = channels_last(node.input(0));
  if (x.size(3) % (block * block) != 0) {
    fail("SHAPE_MISMATCH", x.size(3), " channels do not divide into blocks of ", block, " by ", block, ".");
  }
  const int rows = x.size(0) * x.size(1);
  const int channels = x.size(3) / (block * block);
  const Value spread = node.word("mode", "DCR") == "DCR"
                           ? transpose(reshape(x, {rows, x.size(2), block, block * channels}), {0, 2, 1, 3})
                           : transpose(reshape(x, {rows, x.size(2), channels, block, block}), {0, 3, 1, 4, 2});
  const Shape shape =
      checked_shape(Integers{x.size(0), int64_t{x.size(1)} * block, int64_t{x.size(2)} * block, channels});
  node.output(channels_first(reshape(spread, shape)));
}

void lower_space_to_depth(NodeContext& node) {
  const int block = read_block_size(node);
  const Value x = channels_last(node.input(0));
  if (x.size(1) % block != 0 || x.size(2) % block != 0) {
    fail("SHAPE_MISMATCH", "The shape ", node.shape(0), " does not divide into blocks of ", block, " by ", block, ".");
  }
  const Shape shape =
      checked_shape(Integers{x.size(0), x.size(1) / block, x.size(2) / block, int64_t{x.size(3)} * block * block});
  const Value blocks = reshape(x, {shape[0] * shape[1], block, shape[2], block * x.size(3)});
  node.output(channels_first(reshape(transpose(blocks, {0, 2, 1, 3}), shape)));
}

void lower_concat(NodeContext& node) {
  const int axis = checked_axis(node.integer("axis"), rank(node.shape(0)));
  std::vector<Value> parts(node.input_count());
  for (int i = 0; i < node.input_count(); ++i) parts[i] = node.input(i);
  node.output(concat(parts, axis));
}

void lower_split(NodeContext& node) {
  const Value x = node.input(0);
  const int axis = node.axis(x.rank(), 0);
  const int count = node.output_count();
  require(node.integer("num_outputs", count) == count, "num_outputs must be the number of outputs");
  Integers sizes = node.integers("split", 1);
  if (sizes.empty()) {
    // From opset 18, the last part may be smaller.
    const int each = (x.size(axis) + (node.opset < 18 ? 0 : count - 1)) / count;
    sizes.assign(count, each);
    if (node.opset >= 18) sizes.back() = x.size(axis) - int64_t{each} * (count - 1);
  }
  require(static_cast<int>(sizes.size()) == count, "There must be one size for each output");
  int start = 0;
  for (const int64_t size : sizes) {
    node.output(slice(x, axis, start, checked_size(size)));
    start += static_cast<int>(size);
  }
  if (start != x.size(axis)) fail("SHAPE_MISMATCH", "The parts cover ", start, " of ", x.size(axis), " positions.");
}

constexpr auto kLayoutOperators = std::to_array<Operator>({
    {"Concat", lower_concat, "m+", "axis"},
    {"DepthToSpace", lower_depth_to_space, "m", "blocksize mode=DCR|CRD"},
    {"Flatten", lower_flatten, "m", "axis"},
    {"Identity", [](NodeContext& n) { n.output(n.input(0)); }, "m"},
    {"Reshape", lower_reshape, "mk", "allowzero"},
    {"SpaceToDepth", lower_space_to_depth, "m", "blocksize"},
    {"Split", lower_split, "mk", "axis num_outputs split"},
    {"Squeeze", lower_squeeze, "mk", "axes"},
    {"Transpose", lower_transpose, "m", "perm"},
    {"Unsqueeze", lower_unsqueeze, "mk", "axes"},
});

}  // namespace

std::span<const Operator> layout_operators() { return kLayoutOperators; }

}  // namespace convlet::onnx
