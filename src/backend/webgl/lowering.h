// The state of lower(), shared by the files that turn each family of primitives into render passes.
#pragma once

#include <optional>
#include <vector>

#include "backend/webgl/render_plan.h"

namespace convlet::webgl {

// Mesa's llvmpipe silently ends a fragment's loops after 65,535 iterations in all. This leaves room for outer loops.
inline constexpr int kMaxIterations = 60000;

// A long sum before its second pass: `chunks` tensors, one after another, that add up to the result. In each, every
// `section` rows are followed by `padding` rows that belong to nothing.
struct PartialResults {
  StoredTensor tensor;
  int chunks = 1;
  int section = 1;
  int padding = 0;
  op::Reduction reduction = op::Reduction::Sum;
};

// Into how many chunks to cut a sum of `steps` steps, when each chunk takes `fragments` fragments.
int chunk_count(int steps, int64_t fragments);

class Lowering {
 public:
  Lowering(const Graph& graph, const Limits& limits, bool half_precision);
  RenderPlan run() &&;

  // As it is stored: a Uint32 is its four bytes.
  const Shape& shape(ValueId value) const;
  int targets() const { return std::min(limits_.targets, kLanes); }
  // How many render targets a convolution uses. Eight save a third of the fetches over four, but halve the fragments
  // and double the shader. That suits training, which has batches to fill a GPU, and images that are large enough to
  // fill it alone.
  int wide_targets(const Shape& images) const;
  const Storage& storage(StoredTensor tensor) const { return render_plan_.storages[tensor.storage]; }
  bool is_update(ValueId value) const { return updated_[value] >= 0; }

  // A value as floats. These may add a pass, and so come before the add() of the pass that reads them.
  StoredTensor read(ValueId value);
  StoredTensor read_flat(ValueId value);
  // As read(), but bytes stay bytes: expressions convert them as they go.
  StoredTensor read_operand(ValueId value);

  // Storage for a value. With one plane, an update goes straight to its variable's spare texture.
  StoredTensor write(ValueId value, int planes = 1);
  StoredTensor scratch(Matrix matrix, int planes = 1);
  StoredTensor constant(Matrix matrix, SharedBytes values, TexelFormat format = TexelFormat::Float);
  void add(RenderPass pass);

  // Leaves a value's second pass to its first reader.
  void defer(ValueId value, const PartialResults& partials);
  // The partials of a value that has a single reader, for that reader to combine.
  std::optional<PartialResults> take_partials(ValueId value);

 private:
  void lower_node(const Node& node);
  void alias(ValueId from, ValueId to);
  void lower_reshape(ValueId from, ValueId to);
  StoredTensor add_storage(Storage storage);
  StoredTensor next_variable(int index, Matrix matrix);
  void finish_updates();
  void find_lifetimes();
  void spread_large_tensors();
  void define_texel_access(RenderPass& pass) const;
  void precompile(RenderPass pass);

  const Graph& graph_;
  Limits limits_;
  bool half_precision_;
  RenderPlan render_plan_;
  // By value:
  std::vector<StoredTensor> tensors_;
  std::vector<std::optional<PartialResults>> partials_;
  std::vector<int> uses_;
  std::vector<int> updated_;  // the variable, or -1
};

// expression_code.cpp

// Makes `pass` evaluate an expression over `domain`, after adding the pass's own sources. `inputs` are the
// expression's; the one numbered `product`, if any, is what the shader computes itself.
void attach_expression(Lowering& lowering, RenderPass& pass, const Expression& expression, const Shape& domain,
                       std::span<const ValueId> inputs, int product = -1);
// The epilogue of a convolution or matrix product, which may be empty.
void attach_epilogue(Lowering& lowering, RenderPass& pass, const Expression& epilogue, const Node& node);

// lower_arithmetic.cpp

// A pass of map.glsl, still without its expression and targets, that starts from partials if there are any.
RenderPass map_pass(const std::optional<PartialResults>& partials, Matrix result);
void lower_op(Lowering& lowering, const Node& node, const op::Map& op);
void lower_op(Lowering& lowering, const Node& node, const op::Reduce& op);
void lower_op(Lowering& lowering, const Node& node, const op::MatMul& op);
void lower_op(Lowering& lowering, const Node& node, const op::Random& op);

// lower_windows.cpp

// The most loop iterations that a fragment of this convolution or pool takes; 0 for other nodes.
int64_t window_iterations(const Graph& graph, const Node& node);
void lower_op(Lowering& lowering, const Node& node, const op::Conv& op);
void lower_op(Lowering& lowering, const Node& node, const op::ConvInputGradient& op);
void lower_op(Lowering& lowering, const Node& node, const op::ConvFilterGradient& op);
void lower_op(Lowering& lowering, const Node& node, const op::MaxPool& op);
void lower_op(Lowering& lowering, const Node& node, const op::MaxPoolGradient& op);

// lower_movement.cpp

// Copies elements in order. `whole` says that texels stay intact.
RenderPass reshape_pass(StoredTensor from, StoredTensor to, bool whole);
int64_t resample_iterations(const op::Resample& op, const Shape& shape);
void lower_op(Lowering& lowering, const Node& node, const op::Resample& op);
void lower_op(Lowering& lowering, const Node& node, const op::Slice& op);
void lower_op(Lowering& lowering, const Node& node, const op::Transpose& op);
void lower_op(Lowering& lowering, const Node& node, const op::Concat& op);

}  // namespace convlet::webgl
