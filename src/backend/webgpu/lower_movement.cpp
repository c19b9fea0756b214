// The primitives that move elements along axes.
#include <memory>

#include "backend/webgpu/lowering.h"

namespace convlet::webgpu {
namespace {

// Shares one of the lists of `taps`, without a copy.
template <class T>
SharedBytes list_of(const std::shared_ptr<const Taps>& taps, const std::vector<T>& list) {
  return std::shared_ptr<const std::vector<T>>(taps, &list);
}

}  // namespace

void Lowering::copy_strided(const std::vector<int>& strides, int offset) {
  const int width = attach_copy({input(0), strides, offset}, result_shape(), result_count());
  write_output(is_whole_quads(width) || width == result_count());
  dispatch_map(result_count(), width);
}

void Lowering::lower(const op::Slice& op) {
  std::vector<int> strides = broadcast_strides(input_shape(0), input_shape(0));
  const int offset = op.start * strides[op.axis];
  // The step of a single position may be of any size.
  if (op.count > 1) strides[op.axis] *= op.step;
  copy_strided(strides, offset);
}

void Lowering::lower(const op::Transpose& op) {
  copy_strided(permuted(broadcast_strides(input_shape(0), input_shape(0)), op.permutation), 0);
}

void Lowering::lower(const op::Concat& op) {
  const int inputs = static_cast<int>(node().inputs.size());
  const auto row_of = [&](const Shape& shape) { return element_count(shape, op.axis, rank(shape)); };
  bool is_aligned = true;
  for (int i = 0; i < inputs; ++i) is_aligned = is_aligned && is_whole_quads(row_of(input_shape(i)));
  for (int i = 0, offset = 0; i < inputs; ++i) {
    const int count = element_count(input_shape(i));
    const int row = row_of(input_shape(i));
    attach_copy({input(i), {1}}, {count}, row);
    out_.set("JOINS source_row result_row result_offset", {1, row, row_of(result_shape()), offset});
    write_output(is_aligned);
    dispatch_map(count, row);
    offset += row;
  }
}

int Lowering::along_axis(int axis) {
  const int inner = element_count(result_shape(), axis + 1, rank(result_shape()));
  out_.set("size rows inner", {input_shape(0)[axis], result_shape()[axis], inner});
  out_.read("source", input(0), is_whole_quads(inner));
  write_output(is_whole_quads(inner));
  return result_count() / inner * quad_count(inner);
}

void Lowering::lower(const op::Resample& op) {
  const Taps& taps = *op.taps;
  set_arithmetic(result_type());
  out_.read("starts", constant(ElementType::Int32, list_of(op.taps, taps.starts)), false);
  out_.read("sources", constant(ElementType::Int32, list_of(op.taps, taps.sources)), false);
  out_.read("weights", constant(ElementType::Float, list_of(op.taps, taps.weights)), false);
  out_.dispatch("resample", along_axis(op.axis), (2 + 2 * taps.starts.back() / taps.rows()) * kQuadCost);
}

void Lowering::read_indices() {
  out_.set("signed_indices count", {is_signed(input(1).type), element_count(input_shape(1))});
  out_.read("indices", input(1), false);
  out_.bind_faults();
}

void Lowering::lower(const op::Gather& op) {
  read_indices();
  out_.dispatch("gather", along_axis(op.axis), 4 * kQuadCost);
}

void Lowering::lower(const op::Scatter& op) {
  const int invocations = along_axis(op.axis);
  read_indices();
  set_arithmetic(result_type());
  out_.set("SCATTERS", {1});
  out_.read("updates", input(2), is_whole_quads(element_count(result_shape(), op.axis + 1, rank(result_shape()))));
  out_.statements = op.combine == Scalar::Input ? "update" : function_of(op.combine) + "(value, update)";
  out_.dispatch("scatter", invocations, (2 + element_count(input_shape(1))) * kQuadCost);
}

void Lowering::lower(const op::TopK& op) {
  const int size = input_shape(0)[1];
  set_arithmetic(input(0).type);
  out_.set("SMALLEST size count", {op.smallest, size, op.count});
  out_.read("source", input(0), false);
  write_output(false);
  out_.dispatch("top_k", element_count(input_shape(0)), quad_count(size) * 2 * kQuadCost);
}

}  // namespace convlet::webgpu
