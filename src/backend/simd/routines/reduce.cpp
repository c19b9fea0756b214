// Sums and maxima over the middle axis of [outer, length, inner]. Terms are never stored. A long axis is cut into
// shards, whose results are reduced in turn: that spreads the work over threads in a fixed order, and keeps the
// rounding error of a sum near that of a pairwise one.
#include "backend/simd/memory.h"
#include "backend/simd/routines/element_loop.h"

namespace convlet::simd {
namespace {

// Four terms are added at a time, so a running total takes a quarter of this.
constexpr int kShardLength = 256;
// Without an inner axis there are totals for four lanes, and in a long shard also for each row.
constexpr int kFlatShardLength = 1024;
// The most of the inner axis that one task covers.
constexpr int kStripWidth = 1024;

// Reduces [count, size] at `*partials` to the output.
KernelPtr make_last_level(op::Reduction reduction, int count, Address partials, const Operand& output) {
  const Shape shape{count, element_count(output.shape)};
  return make_kernel(op::Reduce{reduction, shape, 0, 1}, {{{shape, partials}}, {{{1, shape[1]}, output.address}}});
}

class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(const op::Reduce& op, const Operands& operands)
      : loop_(op.shape),
        output_(operands.out[0].address),
        identity_(op.reduction == op::Reduction::Sum ? 0 : -kInfinity),
        outer_(element_count(op.shape, 0, op.first)),
        length_(element_count(op.shape, op.first, op.last)),
        inner_(element_count(op.shape, op.last, rank(op.shape))),
        shard_length_(even_part(length_, inner_ == 1 ? kFlatShardLength : kShardLength, 4)),
        shards_(divide_up(length_, shard_length_)) {
    const Operand partial{operands.out[0].shape, &partials_};
    loop_.add(op.term, operands.in, {&partial, 1}, identity_ == 0 ? Stream::Use::Sum : Stream::Use::Max,
              outer_ * inner_);
    if (shards_ == 1) return;
    last_level_ = make_last_level(op.reduction, shards_, &partials_, operands.out[0]);
    shared_size = int64_t{shards_} * outer_ * inner_ + last_level_->shared_size;
  }

  void run(const Executor& executor) override {
    partials_ = last_level_ ? executor.shared : *output_;
    const int strips = divide_up(inner_, kStripWidth);
    const int grain = kTaskFloats / (std::min(shard_length_, length_) * std::min(inner_, kStripWidth));
    executor.ranges(outer_ * shards_ * strips, grain, [&](int item, int end, float* /*local*/) {
      // Whole reductions that follow one another are a single run.
      const int together = shards_ * strips == 1 ? end - item : 1;
      for (; item < end; item += together) {
        const int column = item % strips * kStripWidth;
        const int width = std::min(kStripWidth, inner_ - column);
        const int shard = item / strips % shards_;
        const int outer = item / strips / shards_;
        const int first = shard * shard_length_;
        fill_floats(partials_ + (shard * outer_ + outer) * inner_ + column, identity_, together * width);
        loop_.run(shard, (outer * length_ + first) * inner_ + column, width,
                  together * std::min(shard_length_, length_ - first), inner_);
      }
    });
    if (!last_level_) return;
    Executor rest = executor;
    rest.shared += shards_ * outer_ * inner_;
    last_level_->run(rest);
  }

 private:
  ElementLoop loop_;
  Address output_;
  float identity_;
  int outer_;
  int length_;
  int inner_;
  int shard_length_;
  int shards_;
  float* partials_ = nullptr;  // [shards, outer, inner]
  KernelPtr last_level_;
};

// A sum for each channel that an earlier kernel takes as it finishes its output, while that is in the cache. Each of
// its tasks leaves a row of sums here.
class GatheredSumKernel final : public Kernel {
 public:
  GatheredSumKernel(const op::Reduce& op, const Operands& operands, const LastWork& work)
      : memory_(int64_t{work.tasks} * op.shape.back()),
        partials_(memory_.data()),
        last_level_(make_last_level(op.reduction, work.tasks, &partials_, operands.out[0])) {
    const Operand partial{operands.out[0].shape, &partials_};
    work.loop->add(op.term, operands.in, {&partial, 1}, Stream::Use::Sum, op.shape.back());
    shared_size = last_level_->shared_size;
    probe::note(Choice::Gathered);
  }

  static bool suits(const op::Reduce& op, const Operands& operands, const LastWork& work) {
    const int rows = element_count(op.shape, 0, op.last);
    // With fewer rows in a task its sums would take much memory, and with more they would round too often.
    return work.loop != nullptr && work.loop->domain() == op.shape && op.reduction == op::Reduction::Sum &&
           element_count(op.shape, 0, op.first) == 1 && op.last == rank(op.shape) - 1 && op.shape.back() >= 4 &&
           rows / work.tasks >= 8 && rows / work.tasks <= 8 * kShardLength && work.loop->has_room(op.term, operands.in);
  }

  void run(const Executor& executor) override { last_level_->run(executor); }

 private:
  Memory memory_;
  float* partials_;
  KernelPtr last_level_;
};

}  // namespace

KernelPtr make_kernel(const op::Reduce& op, const Operands& operands) {
  if (operands.out.size() == 2) return make_extent_kernel(operands);
  if (operands.producer != nullptr && GatheredSumKernel::suits(op, operands, operands.producer->last_work)) {
    return std::make_unique<GatheredSumKernel>(op, operands, operands.producer->last_work);
  }
  return std::make_unique<ReduceKernel>(op, operands);
}

}  // namespace convlet::simd
