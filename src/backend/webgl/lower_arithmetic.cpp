// Render passes for element-wise expressions, reductions, matrix products and random numbers.
#include <bit>

#include "backend/webgl/lowering.h"

namespace convlet::webgl {

RenderPass map_pass(const std::optional<PartialResults>& partials, Matrix result) {
  RenderPass pass{{"map.glsl"}};
  pass.define("CHUNKED", partials.has_value());
  pass.define("MAXIMUM", partials && partials->reduction == op::Reduction::Max);
  if (partials) {
    const int chunk_rows = result.rows / partials->section * (partials->section + partials->padding);
    pass.sources = {partials->tensor};
    pass.set("chunking", {partials->chunks, chunk_rows, partials->section, partials->padding});
    pass.fetches = partials->chunks;
  }
  return pass;
}

void lower_op(Lowering& lowering, const Node& node, const op::Map& op) {
  // An optimiser's update adds up its gradient's chunks itself. Other maps do not: whether their shape equals their
  // operand's may depend on the batch size, and the shader must not.
  std::optional<PartialResults> partials;
  int product = -1;
  if (std::ranges::any_of(node.outputs, [&](ValueId value) { return lowering.is_update(value); })) {
    for (int i = 0; i < static_cast<int>(node.inputs.size()) && !partials; ++i) {
      if (matrix_of(lowering.shape(node.inputs[i])) != matrix_of(op.shape)) continue;
      partials = lowering.take_partials(node.inputs[i]);
      if (partials) product = i;
    }
  }
  const int count = static_cast<int>(node.outputs.size());
  for (int first = 0; first < count; first += lowering.targets()) {
    const int end = std::min(first + lowering.targets(), count);
    const auto results = op.expression.results.begin();
    RenderPass pass = map_pass(partials, matrix_of(op.shape));
    attach_expression(lowering, pass, {op.expression.code, {results + first, results + end}}, op.shape, node.inputs,
                      product);
    for (int i = first; i < end; ++i) pass.targets.push_back(lowering.write(node.outputs[i]));
    lowering.add(std::move(pass));
  }
}

void lower_op(Lowering& lowering, const Node& node, const op::Reduce& op) {
  const Matrix domain = matrix_of(op.shape);
  const Matrix result = matrix_of(lowering.shape(node.outputs[0]));
  const bool across = op.last == rank(op.shape);
  const int outer = element_count(op.shape, 0, op.first);
  const int inner = result.rows / outer;
  const int steps = domain.rows / result.rows * (across ? domain.slices() : 1);
  const int chunks = chunk_count(steps, result.positions(1));

  RenderPass pass{{"reduce.glsl"}};
  pass.define("ALONG_CHANNELS", across);
  pass.define("MAXIMUM", op.reduction == op::Reduction::Max);
  attach_expression(lowering, pass, op.term, op.shape, node.inputs);
  pass.set("sizes", {outer, steps, inner, domain.channels});
  pass.set("chunking", {divide_up(steps, chunks)});
  pass.fetches *= divide_up(steps, chunks);
  pass.targets = {lowering.scratch({chunks * result.rows, result.channels})};
  lowering.defer(node.outputs[0], {pass.targets[0], chunks, result.rows, 0, op.reduction});
  lowering.add(std::move(pass));
}

void lower_op(Lowering& lowering, const Node& node, const op::MatMul& op) {
  const Shape& shape = lowering.shape(node.outputs[0]);
  const Matrix result = matrix_of(shape);
  const int m = shape[rank(shape) - 2];
  const int k = lowering.shape(node.inputs[0])[rank(shape) - (op.transpose_a ? 2 : 1)];
  const int batch = result.rows / m;
  const int blocks = divide_up(m, kLanes);
  const int steps = divide_up(k, kLanes);
  const int chunks = chunk_count(steps, int64_t{batch} * blocks * result.slices());

  RenderPass pass{{"matmul.glsl"}, {lowering.read(node.inputs[0]), lowering.read(node.inputs[1])}};
  pass.define("TRANSPOSE_A", op.transpose_a);
  pass.define("TRANSPOSE_B", op.transpose_b);
  pass.set("sizes", {batch, m, k, result.channels});
  pass.set("chunking", {divide_up(steps, chunks)});
  pass.fetches = 2 * kLanes * divide_up(steps, chunks);
  pass.tiled = true;
  pass.targets = {lowering.scratch({chunks * batch * blocks * kLanes, result.channels}, lowering.targets())};
  const PartialResults partials{pass.targets[0], chunks, m, blocks * kLanes - m};
  lowering.add(std::move(pass));

  if (op.epilogue.empty()) {
    lowering.defer(node.outputs[0], partials);
    return;
  }
  RenderPass finish = map_pass(partials, result);
  attach_epilogue(lowering, finish, op.epilogue, node);
  finish.targets = {lowering.write(node.outputs[0])};
  lowering.add(std::move(finish));
}

void lower_op(Lowering& lowering, const Node& node, const op::Random& op) {
  RenderPass pass{{"random.glsl"}, {lowering.read_operand(node.inputs[0])}, {lowering.write(node.outputs[0])}};
  pass.set("stream", {std::bit_cast<int>(op.stream)});
  lowering.add(std::move(pass));
}

}  // namespace convlet::webgl
