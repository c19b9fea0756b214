// One kernel for integers and booleans of every type. It walks a domain, reads each input with strides of its own,
// and evaluates an expression in 64 bits. That is a Map; with other strides a Slice or a Transpose; and a Reduce if
// each run of neighbours gives one output. Networks spend little time on such nodes, so it is written to be small.
#include <array>
#include <atomic>

#include "backend/integers.h"
#include "backend/simd/kernel.h"
#include "backend/simd/routines/element_routine.h"

namespace convlet::simd {
namespace {

class IntegerKernel final : public Kernel {
 public:
  [[clang::minsize]] IntegerKernel(const Op& op, const Operands& operands)
      : operands_(operands),
        type_(operands.out[0].type),
        domain_(operands.out[0].shape),
        count_(element_count(domain_)) {
    const auto* reduce = std::get_if<op::Reduce>(&op);
    const auto* map = std::get_if<op::Map>(&op);
    if (map != nullptr) expression_ = map->expression;
    if (reduce != nullptr) {
      expression_ = reduce->term;
      domain_ = reduce->shape;
    }
    for (const Operand& input : operands.in) {
      strides_.push_back(broadcast_strides(input.shape, map != nullptr || reduce != nullptr ? domain_ : input.shape));
    }
    if (const auto* slice = std::get_if<op::Slice>(&op)) {
      origin_ = slice->start * strides_[0][slice->axis];
      if (slice->count > 1) strides_[0][slice->axis] *= slice->step;
    } else if (const auto* transpose = std::get_if<op::Transpose>(&op)) {
      strides_[0] = permuted(strides_[0], transpose->permutation);
    } else if (reduce != nullptr) {
      walk_reduced_axes_last(*reduce);
    }
  }

  void run(const Executor& executor) override {
    std::atomic<bool> divides_by_zero = false;
    executor.ranges(count_, kTaskFloats / run_length_, [&](int begin, int end, float* /*local*/) {
      if (!compute(begin, end)) divides_by_zero = true;
    });
    if (divides_by_zero) fail_division_by_zero();
  }

 private:
  void walk_reduced_axes_last(const op::Reduce& reduce) {
    combine_ = reduce.reduction == op::Reduction::Sum ? Scalar::Add : Scalar::Max;
    run_length_ = element_count(domain_, reduce.first, reduce.last);
    std::vector<int> order;
    for (const bool reduced : {false, true}) {
      for (int axis = 0; axis < rank(domain_); ++axis) {
        if (reduced == (axis >= reduce.first && axis < reduce.last)) order.push_back(axis);
      }
    }
    domain_ = permuted(domain_, order);
    for (std::vector<int>& strides : strides_) strides = permuted(strides, order);
  }

  // Writes the outputs in [begin, end). False at a division by zero.
  bool compute(int begin, int end) const {
    const int axes = rank(domain_);
    std::array<int, kMaxRank> index{};
    for (int axis = axes - 1, rest = begin * run_length_; axis >= 0; rest /= domain_[axis--]) {
      index[axis] = rest % domain_[axis];
    }
    std::array<int64_t, kMaxInstructions> slots{};
    int64_t total = 0;
    for (int output = begin, step = 0; output < end;) {
      int64_t* slot = slots.data();
      for (const auto& [op, operands, input, literal] : expression_.code) {
        if (op == Scalar::Input) {
          int offset = origin_;
          for (int axis = 0; axis < axes; ++axis) offset += index[axis] * strides_[input][axis];
          *slot++ = load_integer(*operands_.in[input].address, offset, type_);
        } else if (op == Scalar::Div && slots[operands[1]] == 0) {
          return false;
        } else {
          *slot++ = compute_integer(op, type_, slots[operands[0]], slots[operands[1]], slots[operands[2]]);
        }
      }
      const int64_t term = slots[expression_.results[0]];
      total = step == 0 ? term : compute_integer(combine_, type_, total, term, 0);
      if (++step == run_length_) {
        for (size_t i = 0; i < operands_.out.size(); ++i) {
          store_integer(*operands_.out[i].address, output, i == 0 ? total : slots[expression_.results[i]], type_);
        }
        step = 0;
        ++output;
      }
      for (int axis = axes - 1; axis >= 0 && ++index[axis] == domain_[axis]; --axis) index[axis] = 0;
    }
    return true;
  }

  Operands operands_;
  ElementType type_;
  Shape domain_;
  int count_;  // of each output's elements
  Expression expression_ = Expression::identity();
  std::vector<std::vector<int>> strides_;  // by input and axis of the domain
  int origin_ = 0;
  int run_length_ = 1;  // the elements of the domain that make one output
  Scalar combine_ = Scalar::Add;
};

}  // namespace

[[clang::minsize]] KernelPtr make_integer_kernel(const Op& op, const Operands& operands) {
  return std::make_unique<IntegerKernel>(op, operands);
}

}  // namespace convlet::simd
