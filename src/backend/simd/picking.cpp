// Copies whole positions along one axis, as bytes, and so for any element type: Gather, and the Resample of
// types other than Float.
#include <cstring>

#include "backend/integers.h"
#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

class PickingKernel final : public Kernel {
 public:
  // Without taps, the second input holds indices.
  [[clang::minsize]] PickingKernel(const Operands& operands, int axis, std::shared_ptr<const Taps> taps)
      : inputs_(operands.in), output_(operands.out[0].address), taps_(std::move(taps)), axis_(axis) {
    const Shape& shape = operands.out[0].shape;
    outer_ = element_count(shape, 0, axis);
    count_ = shape[axis];
    inner_ = element_count(shape, axis + 1, rank(shape));
    position_bytes_ = static_cast<size_t>(inner_) * element_size(operands.out[0].type);
  }

  void run(const Executor& executor) override {
    // Indices are checked before the parallel loop, because its tasks must not throw.
    for (int i = 0; !taps_ && i < count_; ++i) require_gather_index(index(i), inputs_[1].type, length(inputs_[0]));
    executor.ranges(outer_ * count_, kTaskFloats / std::max(inner_, 8), [&](int begin, int end, float* /*local*/) {
      for (int line = begin; line < end; ++line) copy_position(line / count_, line % count_);
    });
  }

 private:
  int64_t index(int position) const { return load_integer(*inputs_[1].address, position, inputs_[1].type); }
  int length(const Operand& input) const { return input.shape[axis_]; }

  std::byte* locate(Address tensor, int line) const {
    return reinterpret_cast<std::byte*>(*tensor) + line * position_bytes_;
  }

  void copy_position(int outer, int position) const {
    std::byte* to = locate(output_, outer * count_ + position);
    const Operand* input = inputs_.data();
    if (!taps_) {
      position = static_cast<int>(index(position));
      if (position < 0) position += length(*input);
    } else if (taps_->starts[position] < taps_->starts[position + 1]) {
      position = taps_->sources[taps_->starts[position]];
    } else {
      std::memset(to, 0, position_bytes_);
      return;
    }
    copy_bytes(to, locate(input->address, outer * length(*input) + position), position_bytes_);
  }

  std::vector<Operand> inputs_;
  Address output_;
  std::shared_ptr<const Taps> taps_;
  int axis_;
  int outer_;
  int count_;
  int inner_;
  size_t position_bytes_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::Gather& op, const Operands& operands) {
  return std::make_unique<PickingKernel>(operands, op.axis, nullptr);
}

[[clang::minsize]] KernelPtr make_picking_kernel(const op::Resample& op, const Operands& operands) {
  return std::make_unique<PickingKernel>(operands, op.axis, op.taps);
}

}  // namespace convlet::simd
