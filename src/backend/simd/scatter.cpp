// Combines updates into a copy of a tensor. Indices may repeat and their order counts, so one thread does it all.
#include "backend/integers.h"
#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

class ScatterKernel final : public Kernel {
 public:
  [[clang::minsize]] ScatterKernel(const op::Scatter& op, const Operands& operands)
      : combine_(op.combine),
        type_(operands.in[0].type),
        index_type_(operands.in[1].type),
        data_(operands.in[0].address),
        indices_(operands.in[1].address),
        updates_(operands.in[2].address),
        output_(operands.out[0].address),
        count_(operands.in[1].shape[0]) {
    const Shape& shape = operands.out[0].shape;
    outer_ = element_count(shape, 0, op.axis);
    size_ = shape[op.axis];
    inner_ = element_count(shape, op.axis + 1, rank(shape));
  }

  void run(const Executor& /*executor*/) override {
    copy_bytes(*output_, *data_, static_cast<size_t>(outer_) * size_ * inner_ * element_size(type_));
    for (int line = 0; line < outer_ * count_; ++line) {
      const int64_t index = load_integer(*indices_, line % count_, index_type_);
      require_gather_index(index, index_type_, size_, "Scatter");
      const int to = (line / count_ * size_ + static_cast<int>(index < 0 ? index + size_ : index)) * inner_;
      if (type_ == ElementType::Float) {
        combine_floats(*output_ + to, *updates_ + line * inner_);
      } else {
        combine_integers(to, line * inner_);
      }
    }
  }

 private:
  void combine_floats(float* to, const float* from) const {
    const Scalar combine = combine_;
    const float* const end = from + inner_;
    if (combine == Scalar::Add) {  // as in every gradient of a Gather
      for (; end - from >= 4; to += 4, from += 4) store(to, load(to) + load(from));
    }
    for (; from < end; ++to, ++from) {
      if (combine == Scalar::Add || combine == Scalar::Mul) {
        *to = combine == Scalar::Add ? *to + *from : *to * *from;
      } else if (combine == Scalar::Input || (combine == Scalar::Min ? *from < *to : *to < *from)) {
        *to = *from;
      }
    }
  }

  void combine_integers(int to, int from) const {
    for (int i = 0; i < inner_; ++i) {
      int64_t value = load_integer(*updates_, from + i, type_);
      if (combine_ != Scalar::Input)
        value = compute_integer(combine_, type_, load_integer(*output_, to + i, type_), value, 0);
      store_integer(*output_, to + i, value, type_);
    }
  }

  Scalar combine_;
  ElementType type_;
  ElementType index_type_;
  Address data_;
  Address indices_;
  Address updates_;
  Address output_;
  int count_;
  int outer_;
  int size_;
  int inner_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::Scatter& op, const Operands& operands) {
  return std::make_unique<ScatterKernel>(op, operands);
}

}  // namespace convlet::simd
