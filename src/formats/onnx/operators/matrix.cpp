// Matrix products.
#include <array>

#include "formats/onnx/node_context.h"
#include "graph/error.h"

namespace convlet::onnx {
namespace {

Value scaled(Value x, float factor) { return factor == 1 ? x : x * factor; }

void lower_gemm(NodeContext& node) {
  Value b = node.input(1);
  require(rank(node.shape(0)) == 2 && b.rank() == 2, "Both factors must be matrices");
  bool transpose_b = node.flag("transB");
  // A kernel that the file stores as [out, in] is already [in, out] in the engine.
  if (node.graph.made_by<op::Transpose>(b.id) != nullptr) {
    b = transpose(b, {1, 0});
    transpose_b = !transpose_b;
  }
  const Value product = scaled(matmul(node.input(0), b, node.flag("transA"), transpose_b), node.number("alpha", 1));
  const float beta = node.number("beta", 1);
  if (!node.has_input(2) || beta == 0) return node.output(product);
  node.output(broadcast(product + scaled(node.input(2), beta), product.shape()));
}

Shape batch_of(Value x) {
  Shape shape = x.shape();
  shape.resize(shape.size() - 2);
  return shape;
}

// Repeats the matrices of `x` to fill `batch`, and makes that one axis.
Value stacked(Value x, Shape batch) {
  const int count = element_count(batch);
  batch.push_back(x.size(-2));
  batch.push_back(x.size(-1));
  const Shape shape{count, x.size(-2), x.size(-1)};
  return reshape(element_count(batch_of(x)) == count ? x : broadcast(x, batch), shape);
}

// NumPy's rule: a vector counts as a row on the left and as a column on the right, and leading axes broadcast.
void lower_matmul(NodeContext& node) {
  const Value left = node.input(0);
  const Value right = node.input(1);
  require(left.rank() > 0 && right.rank() > 0, "A factor must not be a scalar");
  const Value a = left.rank() == 1 ? reshape(left, {1, left.size(0)}) : left;
  const Value b = right.rank() == 1 ? reshape(right, {right.size(0), 1}) : right;
  Shape shape = broadcast_shapes(batch_of(a), batch_of(b));
  check_shape(shape);
  const Value product = element_count(batch_of(b)) == 1
                            ? matmul(reshape(a, {element_count(a.shape(), 0, a.rank() - 1), a.size(-1)}),
                                     reshape(b, {b.size(-2), b.size(-1)}))
                            : matmul(stacked(a, shape), stacked(b, shape));
  if (left.rank() > 1) shape.push_back(a.size(-2));
  if (right.rank() > 1) shape.push_back(b.size(-1));
  node.output(reshape(product, shape));
}

constexpr auto kMatrixOperators = std::to_array<Operator>({
    {"Gemm", lower_gemm, "vvv", "alpha beta transA transB"},
    {"MatMul", lower_matmul, "vv"},
});

}  // namespace

std::span<const Operator> matrix_operators() { return kMatrixOperators; }

}  // namespace convlet::onnx
