// The shape rule of each primitive.
#include "graph/ops.h"

#include <algorithm>

#include "graph/error.h"
#include "graph/heap_sort.h"

namespace convlet {
namespace {

// A sentence on where two shapes that are not equal beside `skipped_axis` differ.
std::string difference(const Shape& a, const Shape& b, int skipped_axis) {
  if (rank(a) != rank(b)) return text(" Ranks ", rank(a), " and ", rank(b), " differ.");
  int axis = 0;
  while (axis == skipped_axis || a[axis] == b[axis]) ++axis;
  return text(" Sizes ", a[axis], " and ", b[axis], " differ.");
}

struct ShapeRule {
  const std::vector<Shape>& in;

  static void require(bool fits, const Shape& shape, const char* role) {
    if (!fits) fail("SHAPE_MISMATCH", "The shape ", shape, " does not fit as ", role, ".");
  }

  static void require_image(const Shape& shape, int height, int width) {
    require(rank(shape) == 4 && shape[1] == height && shape[2] == width, shape, "the image under this window");
  }

  static void require_filter(const Shape& shape, const Window& window, int groups) {
    require(rank(shape) == 4 && shape[0] == window.y.size && shape[1] == window.x.size && groups > 0 &&
                shape[3] % groups == 0,
            shape, "the filter of this convolution");
  }

  // The inputs of a convolution's gradient as they would be without its pool.
  std::vector<Shape> unpooled(const Window& pool, size_t dy) const {
    std::vector<Shape> dense(in.begin(), in.end() - 1);
    require_image(in[dy], pool.y.output, pool.x.output);
    require(in.back() == in[dy], in.back(), "this pool's winners");
    dense[dy] = {in[dy][0], pool.y.input, pool.x.input, in[dy][3]};
    return dense;
  }

  void require_axis(int axis) const { require(axis >= 0 && axis < rank(in[0]), in[0], "a tensor with this axis"); }

  Shape broadcasting(size_t first_input, const Shape& domain) const {
    for (size_t i = first_input; i < in.size(); ++i) {
      require(broadcast_shapes(in[i], domain) == domain, in[i], "an element-wise operand");
    }
    return domain;
  }

  Shape resized(int axis, int size) const {
    require_axis(axis);
    Shape shape = in[0];
    shape[axis] = size;
    return shape;
  }

  Shape operator()(const op::Input& op) const { return op.shape; }
  Shape operator()(const op::Variable& op) const { return op.shape; }
  Shape operator()(const op::Random& op) const { return op.shape; }
  Shape operator()(const op::Map& op) const { return broadcasting(0, op.shape); }
  Shape operator()(const op::Cast& /*op*/) const { return in[0]; }

  Shape operator()(const op::Constant& op) const {
    check_shape(op.shape);
    require(std::ssize(op.values.bytes()) == ValueType{op.shape, op.type}.byte_count(), op.shape,
            "this constant's shape");
    return op.shape;
  }

  Shape operator()(const op::Conv& op) const {
    require_image(in[0], op.window.y.input, op.window.x.input);
    require_filter(in[1], op.window, op.groups);
    if (in[0][3] != int64_t{in[1][2]} * op.groups) {
      fail("SHAPE_MISMATCH", "The filter takes ", int64_t{in[1][2]} * op.groups, " channels, but the input has ",
           in[0][3], ".");
    }
    return broadcasting(2, {in[0][0], op.window.y.output, op.window.x.output, in[1][3]});
  }

  Shape operator()(const op::ConvInputGradient& op) const {
    if (op.pool) return ShapeRule{unpooled(*op.pool, 0)}(op::ConvInputGradient{op.window, op.groups});
    require_image(in[0], op.window.y.output, op.window.x.output);
    require_filter(in[1], op.window, op.groups);
    if (in[0][3] != in[1][3]) {
      fail("SHAPE_MISMATCH", "The filter takes ", in[1][3], " channels, but the input has ", in[0][3], ".");
    }
    return broadcasting(2, {in[0][0], op.window.y.input, op.window.x.input, in[1][2] * op.groups});
  }

  Shape operator()(const op::ConvFilterGradient& op) const {
    if (op.pool) return ShapeRule{unpooled(*op.pool, 1)}(op::ConvFilterGradient{op.window, op.groups});
    require_image(in[0], op.window.y.input, op.window.x.input);
    require_image(in[1], op.window.y.output, op.window.x.output);
    require(in[0][0] == in[1][0] && in[0][3] % op.groups == 0, in[1], "this convolution's gradient");
    return {op.window.y.size, op.window.x.size, in[0][3] / op.groups, in[1][3]};
  }

  Shape operator()(const op::MatMul& op) const {
    const Shape& a = in[0];
    const Shape& b = in[1];
    const int lead = rank(a) - 2;
    const auto refuse = [&](const std::string& cause) {
      fail("SHAPE_MISMATCH", "Matrices of shapes ", a, " and ", b, " cannot be multiplied.", cause);
    };
    if (rank(b) != rank(a) || lead < 0 || lead > 1 || (lead == 1 && a[0] != b[0])) refuse("");
    const int columns = a[lead + (op.transpose_a ? 0 : 1)];
    const int rows = b[lead + (op.transpose_b ? 1 : 0)];
    if (columns != rows) refuse(text(" Sizes ", columns, " and ", rows, " differ."));
    Shape shape = a;
    shape[lead] = a[lead + (op.transpose_a ? 1 : 0)];
    shape[lead + 1] = b[lead + (op.transpose_b ? 0 : 1)];
    return broadcasting(2, shape);
  }

  Shape operator()(const op::MaxPool& op) const {
    require_image(in[0], op.window.y.input, op.window.x.input);
    return {in[0][0], op.window.y.output, op.window.x.output, in[0][3]};
  }

  Shape operator()(const op::MaxPoolGradient& op) const {
    require_image(in[0], op.window.y.output, op.window.x.output);
    require(in[1] == in[0], in[1], "this pool's winners");
    return {in[0][0], op.window.y.input, op.window.x.input, in[0][3]};
  }

  Shape operator()(const op::Reduce& op) const {
    Shape shape = broadcasting(0, op.shape);
    require(0 <= op.first && op.first < op.last && op.last <= rank(shape), shape, "a tensor with these axes");
    std::fill(shape.begin() + op.first, shape.begin() + op.last, 1);
    return shape;
  }

  Shape operator()(const op::Resample& op) const {
    require_axis(op.axis);
    for (const int source : op.taps->sources) {
      require(source >= 0 && source < in[0][op.axis], in[0], "a tensor with these positions");
    }
    return resized(op.axis, op.taps->rows());
  }

  Shape operator()(const op::Slice& op) const {
    require_axis(op.axis);
    const int64_t end = op.start + int64_t{op.step} * (op.count - 1);
    const int size = in[0][op.axis];
    require(op.count == 0 || (op.start >= 0 && op.start < size && end >= 0 && end < size), in[0],
            "a tensor with this slice");
    return resized(op.axis, op.count);
  }

  Shape operator()(const op::Concat& op) const {
    require_axis(op.axis);
    int64_t total = 0;
    for (const Shape& part : in) {
      if (rank(part) != rank(in[0]) || part != resized(op.axis, part[op.axis])) {
        fail("SHAPE_MISMATCH", "The shapes ", in[0], " and ", part, " cannot be joined along axis ", op.axis, ".",
             difference(in[0], part, op.axis));
      }
      total += part[op.axis];
    }
    return resized(op.axis, static_cast<int>(std::min<int64_t>(total, kMaxElements + 1)));
  }

  Shape operator()(const op::Reshape& op) const {
    check_shape(op.shape);
    if (element_count(op.shape) != element_count(in[0])) {
      fail("SHAPE_MISMATCH", "The shape ", in[0], " cannot be reshaped to ", op.shape, ".");
    }
    return op.shape;
  }

  Shape operator()(const op::Transpose& op) const {
    std::vector<int> sorted = op.permutation;
    heap_sort(sorted);
    bool valid = rank(sorted) == rank(in[0]);
    for (int axis = 0; axis < rank(sorted); ++axis) valid = valid && sorted[axis] == axis;
    if (!valid) fail("SHAPE_MISMATCH", op.permutation, " is no order of the axes of the shape ", in[0], ".");
    return permuted(in[0], op.permutation);
  }

  Shape operator()(const op::Gather& op) const {
    require(rank(in[1]) == 1, in[1], "a list of indices");
    return resized(op.axis, in[1][0]);
  }

  Shape operator()(const op::TopK& op) const {
    require(rank(in[0]) == 2 && op.count <= in[0][1], in[0], "rows with this many elements");
    return resized(1, op.count);
  }

  Shape operator()(const op::Scatter& op) const {
    require(in[2] == (*this)(op::Gather{op.axis}), in[2], "the updates for these indices");
    return in[0];
  }
};

}  // namespace

Shape output_shape(const Op& op, const std::vector<Shape>& inputs) {
  Shape shape = std::visit(ShapeRule{inputs}, op);
  check_shape(shape);
  return shape;
}

}  // namespace convlet
