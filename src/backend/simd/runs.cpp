// Concat, and Slice with a step of 1, for types other than Float. Each line of the output is a run of bytes from each
// input.
#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

class RunsKernel final : public Kernel {
 public:
  // Each input gives its positions along `axis` from `start` on, as far as the output has room.
  [[clang::minsize]] RunsKernel(const Operands& operands, int axis, int start)
      : inputs_(operands.in), output_(operands.out[0].address) {
    const Shape& shape = operands.out[0].shape;
    axis_ = axis;
    lines_ = element_count(shape, 0, axis);
    position_bytes_ = element_count(shape, axis + 1, rank(shape)) * static_cast<size_t>(element_size(inputs_[0].type));
    line_bytes_ = shape[axis] * position_bytes_;
    skipped_bytes_ = start * position_bytes_;
  }

  void run(const Executor& executor) override {
    const int grain = static_cast<int>(sizeof(float) * kTaskFloats / line_bytes_);
    executor.ranges(lines_, grain, [&](int begin, int end, float* /*local*/) {
      auto* to = reinterpret_cast<std::byte*>(*output_);
      for (const Operand& input : inputs_) {
        const size_t step = input.shape[axis_] * position_bytes_;
        const size_t length = std::min(step, line_bytes_);
        const auto* from = reinterpret_cast<const std::byte*>(*input.address) + skipped_bytes_;
        for (int line = begin; line < end; ++line) copy_bytes(to + line * line_bytes_, from + line * step, length);
        to += length;
      }
    });
  }

 private:
  std::vector<Operand> inputs_;
  Address output_;
  int axis_;
  int lines_;
  size_t position_bytes_;
  size_t line_bytes_;
  size_t skipped_bytes_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_runs_kernel(const Op& op, const Operands& operands) {
  const auto* join = std::get_if<op::Concat>(&op);
  const auto* slice = std::get_if<op::Slice>(&op);
  if (join == nullptr && (slice == nullptr || slice->step != 1)) return nullptr;
  return std::make_unique<RunsKernel>(operands, join ? join->axis : slice->axis, join ? 0 : slice->start);
}

}  // namespace convlet::simd
