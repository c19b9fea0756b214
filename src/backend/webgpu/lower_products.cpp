// Matrix products, and all that slides a window: convolutions, their gradients, and pools.
#include <algorithm>
#include <numeric>

#include "backend/webgpu/lowering.h"
#include "graph/rounding.h"

namespace convlet::webgpu {
namespace {

// As in shaders/product.wgsl.
constexpr int kGroupSize = 64;
constexpr int kSharedTileBlocks = 16;
constexpr int kBandTiles = 8;

// The taps along x that make lines of their own. Neighbouring taps are neighbours in memory, in the image and in the
// filter, so a row of them can be one line, in which few channels fill their quads.
int separate_x_taps(const Window& window, int channels, int groups) {
  return groups == 1 && window.x.dilation == 1 && !is_whole_quads(channels) ? 1 : window.x.size;
}

// Whether rounding `blocks` up to whole tiles adds no more than a third.
bool fills_tiles(int blocks, int tile) { return 3 * round_up(blocks, tile) <= 4 * blocks; }

}  // namespace

bool is_depthwise(const Graph& graph, const Node& node, int groups) {
  return groups > 1 && graph.shape(node.inputs[0]).back() == groups && graph.shape(node.outputs[0]).back() == groups;
}

void Lowering::set_window(const Window& window, int channels) {
  const auto& [y, x] = window;
  out_.set("y_size y_stride y_dilation y_pad y_input y_output",
           {y.size, y.stride, y.dilation, y.pad, y.input, y.output});
  out_.set("x_size x_stride x_dilation x_pad x_input x_output channels",
           {x.size, x.stride, x.dilation, x.pad, x.input, x.output, channels});
}

void Lowering::read_operands(bool is_left_aligned, bool is_right_aligned) {
  out_.read("left", input(0), is_left_aligned);
  out_.read("right", input(1), is_right_aligned);
}

void Lowering::product(const ProductShape& shape, const Expression& epilogue) {
  const auto& [slabs, rows, columns, lines, run, is_left_aligned, is_right_transposed, right_pitch] = shape;
  const int row_blocks = quad_count(rows);
  const int column_blocks = quad_count(columns);
  const int blocks = slabs * row_blocks * column_blocks;
  read_operands(is_left_aligned, is_whole_quads(is_right_transposed ? run : columns));
  const SplitSum sum = split_sum(lines * quad_count(run), blocks, is_whole_quads(columns));
  attach_epilogue(sum.parts == 1 ? epilogue : Expression(), columns);

  // Larger tiles load less for each multiply-add, as long as there are enough of them to fill the device.
  const int spare = blocks * sum.parts / device_.invocations;
  const bool is_shared = device_.tiling == Tiling::Shared && spare >= 4 && fills_tiles(row_blocks, kSharedTileBlocks) &&
                         fills_tiles(column_blocks, kSharedTileBlocks);
  const int height = spare >= 2 && fills_tiles(row_blocks, 2) ? 2 : 1;
  const int width = device_.tiling != Tiling::Narrow && spare >= 4 && fills_tiles(column_blocks, 2) ? 2 : 1;
  const int row_tiles = divide_up(row_blocks, is_shared ? kSharedTileBlocks : height);
  const int column_tiles = divide_up(column_blocks, is_shared ? kSharedTileBlocks : width);
  const int band = column_tiles % kBandTiles == 0 ? kBandTiles : column_tiles;
  out_.set("SHARED ROWS COLUMNS RAGGED RIGHT_TRANSPOSED",
           {is_shared, height, width, !is_whole_quads(run), is_right_transposed});
  out_.set("rows columns run quads right_pitch row_tiles band bands",
           {rows, columns, run, quad_count(run), right_pitch, row_tiles, band, column_tiles / band});
  out_.dispatch("product", slabs * sum.parts * row_tiles * column_tiles * (is_shared ? kGroupSize : 1),
                height * width * (64 * std::min(sum.part_steps, kLongestLoop) + 4 * expression_cost_));
  finish_sum(sum, false, epilogue);
}

void Lowering::matrix_product(int slabs, int rows, int columns, int depth, bool transposes_left, bool transposes_right,
                              const Expression& epilogue) {
  out_.set("LEFT_TRANSPOSED", {transposes_left});
  product({.slabs = slabs,
           .rows = rows,
           .columns = columns,
           .run = depth,
           .is_left_aligned = is_whole_quads(transposes_left ? rows : depth),
           .is_right_transposed = transposes_right,
           .right_pitch = transposes_right ? depth : columns},
          epilogue);
}

void Lowering::lower(const op::MatMul& op) {
  const int last = rank(result_shape()) - 1;
  const int rows = result_shape()[last - 1];
  const int columns = result_shape()[last];
  matrix_product(result_count() / rows / columns, rows, columns, input_shape(0)[op.transpose_a ? last - 1 : last],
                 op.transpose_a, op.transpose_b, op.epilogue);
}

void Lowering::set_image(const Window& window, int groups, ProductShape& shape) {
  const int channels = input_shape(0)[3];
  shape.slabs *= groups;
  shape.columns = result_shape()[3] / groups;
  shape.is_left_aligned = is_whole_quads(channels / groups);
  set_window(window, channels);
  out_.set("LEFT_ALIGNED groups group_channels", {shape.is_left_aligned, groups, channels / groups});
}

void Lowering::depthwise(const Window& window, const Expression& epilogue) {
  const Shape& shape = result_shape();
  const int channels = shape[3];
  set_window(window, channels);
  read_operands(is_whole_quads(channels), is_whole_quads(channels));
  write_output(is_whole_quads(channels));
  attach_epilogue(epilogue, channels);
  out_.dispatch("depthwise", shape[0] * shape[1] * quad_count(shape[2]) * quad_count(channels),
                5 * kQuadCost * window.y.size * window.x.size + 4 * expression_cost_);
}

void Lowering::lower(const op::Conv& op) {
  const int inputs = input_shape(0)[3];
  const int outputs = result_shape()[3];
  const int pixels = result_count() / outputs;
  if (is_depthwise(graph_, node(), op.groups)) return depthwise(op.window, op.epilogue);
  if (op.groups == 1 && op.window.is_pointwise()) {
    return matrix_product(1, pixels, outputs, inputs, false, false, op.epilogue);
  }
  const int x_taps = separate_x_taps(op.window, inputs, op.groups);
  ProductShape shape{.rows = pixels,
                     .lines = op.window.y.size * x_taps,
                     .run = op.window.x.size / x_taps * inputs / op.groups,
                     .right_pitch = outputs};
  set_image(op.window, op.groups, shape);
  out_.set("PATCHES x_taps", {1, x_taps});
  product(shape, op.epilogue);
}

void Lowering::lower(const op::ConvInputGradient& op) {
  const int outputs = input_shape(0)[3];
  const int inputs = result_shape()[3];
  if (op.groups == 1 && op.window.is_pointwise()) {
    return matrix_product(1, result_count() / inputs, inputs, outputs, false, true, op.epilogue);
  }
  out_.set("INPUT_GRADIENT", {1});
  if (is_depthwise(graph_, node(), op.groups)) return depthwise(op.window, op.epilogue);
  ProductShape shape{
      .rows = result_shape()[0], .run = outputs / op.groups, .is_right_transposed = true, .right_pitch = outputs};
  for (const WindowAxis* axis : {&op.window.y, &op.window.x}) {
    const int gap = axis->stride / std::gcd(axis->stride, axis->dilation);
    out_.set(axis == &op.window.y ? "y_gap" : "x_gap", {gap});
    shape.slabs *= std::min(axis->stride, axis->input);
    shape.rows *= divide_up(axis->input, axis->stride);
    shape.lines *= divide_up(axis->size, gap);
  }
  set_image(op.window, op.groups, shape);
  out_.set("PATCHES", {1});
  product(shape, op.epilogue);
}

void Lowering::lower(const op::ConvFilterGradient& op) {
  const auto& [y, x] = op.window;
  const int inputs = input_shape(0)[3];
  const int outputs = result_shape()[3];
  const int lines = input_shape(0)[0] * y.output;
  if (is_depthwise(graph_, node(), op.groups)) {
    const int invocations = y.size * x.size * quad_count(inputs);
    set_window(op.window, inputs);
    read_operands(is_whole_quads(inputs), is_whole_quads(inputs));
    const SplitSum sum = split_sum(lines * x.output, invocations, is_whole_quads(inputs));
    out_.dispatch("depthwise_filter_gradient", invocations * sum.parts,
                  2 * kQuadCost * std::min(sum.part_steps, kLongestLoop));
    return finish_sum(sum, false, {});
  }
  if (op.groups == 1 && op.window.is_pointwise()) {
    return matrix_product(1, inputs, outputs, lines * x.output, true, false, {});
  }
  const int x_taps = separate_x_taps(op.window, inputs, op.groups);
  const int tap_rows = x.size / x_taps * inputs / op.groups;
  ProductShape shape{
      .rows = y.size * x_taps * 4 * quad_count(tap_rows), .lines = lines, .run = x.output, .right_pitch = outputs};
  set_image(op.window, op.groups, shape);
  out_.set("FILTER_GRADIENT x_taps tap_rows", {1, x_taps, tap_rows});
  product(shape, {});
}

void Lowering::pool(const char* shader, const Window& window) {
  const int channels = result_shape()[3];
  set_window(window, channels);
  for (int i = 0; i < std::ssize(node().outputs); ++i) write_output(is_whole_quads(channels), i, i);
  out_.dispatch(shader, result_count() / channels * quad_count(channels),
                2 * kQuadCost * window.y.size * window.x.size);
}

void Lowering::lower(const op::MaxPool& op) {
  out_.set("WINNERS", {op.winners});
  out_.read("left", input(0), is_whole_quads(result_shape()[3]));
  pool("max_pool", op.window);
}

void Lowering::lower(const op::MaxPoolGradient& op) {
  read_operands(is_whole_quads(result_shape()[3]), is_whole_quads(result_shape()[3]));
  pool("max_pool_gradient", op.window);
}

}  // namespace convlet::webgpu
