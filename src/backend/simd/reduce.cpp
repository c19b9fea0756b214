// Sums and maxima over the middle axis of [outer, length, inner]. Terms come from the interpreter a block at a time and
// are never stored. A long axis is cut into shards, whose results are reduced in a further level: that spreads the work
// over threads in a fixed order, and keeps the rounding error of a sum near that of a pairwise one.
#include "backend/simd/interpreter.h"

namespace convlet::simd {
namespace {

// The most terms that one accumulator takes in a level.
constexpr int kShardDepth = 64;

template <bool kSum>
CONVLET_INLINE Vec combine(Vec a, Vec b) {
  return kSum ? a + b : greater_or_nan(a, b);
}

void keep_greater(float* totals, const float* terms, int count) {
  for (; count > 0; count -= 4, totals += 4, terms += 4) {
    store_some(totals, greater_or_nan(load_some(totals, count), load_some(terms, count)), count);
  }
}

// Reduces [outer, length, inner] in one go; `length` is no more than a block.
template <bool kSum>
void fold(float* to, const float* terms, int outer, int length, int inner) {
  for (; outer > 0; --outer, to += inner, terms += length * inner) {
    if (inner == 1 && length >= 4) {
      Vec total = load(terms);
      int i = 4;
      for (; i + 4 <= length; i += 4) total = combine<kSum>(total, load(terms + i));
      total = combine<kSum>(total, __builtin_shufflevector(total, total, 2, 3, 0, 1));
      total = combine<kSum>(total, __builtin_shufflevector(total, total, 1, 0, 3, 2));
      for (; i < length; ++i) total = combine<kSum>(total, load_splat(terms + i));
      *to = total[0];
      continue;
    }
    for (int column = 0; column < inner; column += 4) {
      const int width = inner - column;
      Vec total = load_some(terms + column, width);
      for (int i = 1; i < length; ++i) total = combine<kSum>(total, load_some(terms + i * inner + column, width));
      store_some(to + column, total, width);
    }
  }
}

// [outer, length, inner] -> [outer, shards, inner]
struct Level {
  Interpreter terms;
  int outer;
  int length;
  int inner;
  int rows;   // of the reduced axis in one block
  int width;  // of the inner axis in one block
  int shard_rows;
  int shards;

  Level(Interpreter interpreter, int outer, int length, int inner)
      : terms(std::move(interpreter)),
        outer(outer),
        length(length),
        inner(inner),
        rows(std::max(terms.block() / inner, 1)),
        width(std::min(inner, terms.block())),
        shard_rows(even_part(length, rows * kShardDepth, rows)),
        shards(divide_up(length, shard_rows)) {}
};

class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(const op::Reduce& op, const Operands& operands)
      : accumulate_(op.reduction == op::Reduction::Sum ? add_floats : keep_greater),
        fold_(op.reduction == op::Reduction::Sum ? fold<true> : fold<false>),
        output_(operands.out[0].address) {
    const int outer = element_count(op.shape, 0, op.first);
    const int inner = element_count(op.shape, op.last, rank(op.shape));
    levels_.emplace_back(Interpreter(op.term, op.shape, operands.in, inner), outer,
                         element_count(op.shape, op.first, op.last), inner);
    while (levels_.back().shards > 1) {
      const int shards = levels_.back().shards;
      const Operand partial{{outer * shards * inner}, &partial_};
      levels_.emplace_back(Interpreter(Expression::identity(), partial.shape, {&partial, 1}, inner), outer, shards,
                           inner);
      shared_size += partial.shape[0];
    }
    for (const Level& level : levels_) {
      local_size = std::max<int64_t>(local_size, level.terms.local_size() + level.terms.block());
    }
  }

  void run(const Executor& executor) override {
    float* free = executor.shared;
    for (const Level& level : levels_) {
      float* to = level.shards == 1 ? *output_ : free;
      if (level.length * level.inner <= level.terms.block()) {
        run_short(level, to, executor);
      } else {
        run_long(level, to, executor);
      }
      partial_ = to;
      if (level.shards > 1) free += level.outer * level.shards * level.inner;
    }
  }

 private:
  // A block holds one or more whole reductions.
  void run_short(const Level& level, float* to, const Executor& executor) const {
    const int size = level.length * level.inner;
    const int together = level.terms.block() / size;
    executor.ranges(level.outer, kTaskFloats / size, [&](int begin, int end, float* local) {
      Interpreter::Frame frame(level.terms, local);
      for (; begin < end; begin += together) {
        const int count = std::min(together, end - begin);
        fold_(to + begin * level.inner, frame.evaluate(begin * size, count * size), count, level.length, level.inner);
      }
    });
  }

  // Blocks are combined element by element, and the rows of the combined block last.
  void run_long(const Level& level, float* to, const Executor& executor) const {
    const int strips = divide_up(level.inner, level.width);
    const int grain = kTaskFloats / (level.shard_rows * level.width);
    executor.ranges(level.outer * level.shards * strips, grain, [&](int begin, int end, float* local) {
      Interpreter::Frame frame(level.terms, local);
      float* totals = local + level.terms.local_size();
      for (int item = begin; item < end; ++item) {
        const int column = item % strips * level.width;
        const int width = std::min(level.width, level.inner - column);
        const int first = item / strips % level.shards * level.shard_rows;
        const int length = std::min(level.shard_rows, level.length - first);
        const int origin = (item / strips / level.shards * level.length + first) * level.inner + column;
        for (int row = 0; row < length; row += level.rows) {
          const int count = std::min(level.rows, length - row) * width;
          (row == 0 ? copy_floats : accumulate_)(totals, frame.evaluate(origin + row * level.inner, count), count);
        }
        fold_(to + item / strips * level.inner + column, totals, 1, std::min(level.rows, length), width);
      }
    });
  }

  decltype(&add_floats) accumulate_;
  decltype(&fold<true>) fold_;
  Address output_;
  float* partial_ = nullptr;  // what the previous level wrote
  std::vector<Level> levels_;
};

}  // namespace

KernelPtr make_kernel(const op::Reduce& op, const Operands& operands) {
  if (operands.out.size() == 2) return make_extent_kernel(operands);
  return std::make_unique<ReduceKernel>(op, operands);
}

}  // namespace convlet::simd
