// Turns a plan's nodes into dispatches. A primitive that has no `lower` here is left to wasm.
#pragma once

#include <string>
#include <vector>

#include "backend/webgpu/plan_writer.h"

namespace convlet::webgpu {

// No invocation loops for longer than this. Mesa's llvmpipe silently ends a shader's loops after 65,535 iterations.
inline constexpr int kLongestLoop = 1 << 14;
// What loading or storing a quad is counted as, in multiply-adds.
inline constexpr int kQuadCost = 64;

inline int quad_count(int elements) { return (elements + 3) / 4; }
inline bool is_whole_quads(int elements) { return elements % 4 == 0; }

// Whether a convolution, or its gradient, has one filter for each channel.
bool is_depthwise(const Graph& graph, const Node& node, int groups);

// The name of the shaders' function for an operation.
std::string function_of(Scalar op);

// What an expression reads. With no storage it is the `product` of the shader itself.
struct Operand {
  Tensor tensor;
  std::vector<int> strides;  // along each axis of the domain
  int offset = 0;
};

// A sum that is too long for one invocation, or that has too few results to keep the device busy, is taken in parts.
// Those are then added in a fixed order, since there are no float atomics.
struct SplitSum {
  int parts = 1;
  int part_steps = 0;
  int part_size = 0;  // elements, padded to whole quads
  Tensor partials;    // unless there is one part
};

// A product as shaders/product.wgsl sees it.
struct ProductShape {
  int slabs = 1;
  int rows = 0;
  int columns = 0;
  int lines = 1;
  int run = 0;  // the terms in a line
  bool is_left_aligned = false;
  bool is_right_transposed = false;
  int right_pitch = 0;
};

class Lowering {
 public:
  Lowering(const Plan& plan, const DeviceTraits& device, bool half_precision);
  DispatchPlan run() &&;

  // lowering.cpp
  void lower(const op::Input& op);
  void lower(const op::Constant& op);
  void lower(const op::Variable& op);
  void lower(const op::Reshape& op);
  // lower_arithmetic.cpp
  void lower(const op::Map& op);
  void lower(const op::Reduce& op);
  void lower(const op::Cast& op);
  void lower(const op::Random& op);
  // lower_movement.cpp
  void lower(const op::Slice& op);
  void lower(const op::Transpose& op);
  void lower(const op::Concat& op);
  void lower(const op::Resample& op);
  void lower(const op::Gather& op);
  void lower(const op::Scatter& op);
  void lower(const op::TopK& op);
  // lower_products.cpp
  void lower(const op::MatMul& op);
  void lower(const op::Conv& op);
  void lower(const op::ConvInputGradient& op);
  void lower(const op::ConvFilterGradient& op);
  void lower(const op::MaxPool& op);
  void lower(const op::MaxPoolGradient& op);

 private:
  // These are of the node that is being lowered.
  const Node& node() const { return graph_.nodes()[out_.node]; }
  Tensor input(int index) const { return tensors_[node().inputs[index]]; }
  const Shape& input_shape(int index) const { return graph_.shape(node().inputs[index]); }
  const Shape& result_shape() const { return graph_.shape(node().outputs[0]); }
  ElementType result_type() const { return graph_.element_type(node().outputs[0]); }
  int result_count() const { return element_count(result_shape()); }
  // Has the dispatch write output `index` as its result number `result`, into storage that is made at the first call.
  void write_output(bool is_aligned, int index = 0, int result = 0);

  Tensor working(ElementType type, int count);
  Tensor constant(ElementType type, SharedBytes values);
  Tensor variable(int index, int count);
  void copy(Tensor from, Tensor to);

  // expression_code.cpp
  // The node's inputs from `first` on, broadcast to `domain`.
  std::vector<Operand> operands(const Shape& domain, int first = 0) const;
  // Gives the dispatch an expression, for quads that stay within runs of `run` elements, which divides the domain.
  // Returns the width of the runs that they must stay within, which divides that.
  int attach(const Expression& expression, const Shape& domain, const std::vector<Operand>& operands, int run);
  int attach_copy(const Operand& source, const Shape& domain, int run);
  // An empty one passes the product on.
  int attach_epilogue(const Expression& epilogue, int run);
  void set_arithmetic(ElementType type);

  // lower_arithmetic.cpp
  void dispatch_map(int count, int width);
  // Sets the dispatch's parameters for a sum of `steps`, of which `invocations` are wanted, and has it write its
  // result.
  SplitSum split_sum(int steps, int invocations, bool is_aligned);
  int part_count(int steps, int invocations) const;
  void finish_sum(SplitSum sum, bool is_maximum, const Expression& epilogue);

  // lower_movement.cpp
  void copy_strided(const std::vector<int>& strides, int offset);
  // Sets up a dispatch that reads the first input along `axis`, and returns its invocations.
  int along_axis(int axis);
  void read_indices();

  // lower_products.cpp
  void set_window(const Window& window, int channels);
  void read_operands(bool is_left_aligned, bool is_right_aligned);
  void matrix_product(int slabs, int rows, int columns, int depth, bool transposes_left, bool transposes_right,
                      const Expression& epilogue);
  // Sets up a dispatch whose left operand is the first input, an image.
  void set_image(const Window& window, int groups, ProductShape& shape);
  void product(const ProductShape& shape, const Expression& epilogue);
  void depthwise(const Window& window, const Expression& epilogue);
  void pool(const char* shader, const Window& window);

  const Plan& plan_;
  const Graph& graph_;
  DeviceTraits device_;
  bool half_precision_;
  PlanWriter out_;
  std::vector<Tensor> tensors_;  // by value
  std::vector<int> in_place_;    // by value: the variable that it may be written over, or -1
  int expression_cost_ = 0;      // of the expression that was attached last, for one quad
};

}  // namespace convlet::webgpu
