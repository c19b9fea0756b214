// Sums and maxima over the middle axis of [outer, length, inner]. Terms come from the interpreter a block at a time and
// are never stored. A long axis is cut into shards, whose results are reduced in a further stage: that spreads the work
// over threads in a fixed order, and keeps the rounding error of a sum near that of a pairwise one.
#include "backend/simd/interpreter.h"

namespace convlet::simd {
namespace {

// The most terms that one accumulator takes in a stage.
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
struct Stage {
  Interpreter terms;
  int outer;
  int length;
  int inner;
  int rows;   // of the reduced axis in one block
  int width;  // of the inner axis in one block
  int shard_rows;
  int shards;

  Stage(Interpreter interpreter, int outer, int length, int inner)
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
    stages_.emplace_back(Interpreter(op.term, op.shape, operands.in, inner), outer,
                         element_count(op.shape, op.first, op.last), inner);
    while (stages_.back().shards > 1) {
      const int shards = stages_.back().shards;
      const Operand partial{{outer * shards * inner}, &partial_};
      stages_.emplace_back(Interpreter(Expression::identity(), partial.shape, {&partial, 1}, inner), outer, shards,
                           inner);
      shared_size += partial.shape[0];
    }
    for (const Stage& stage : stages_) {
      local_size = std::max<int64_t>(local_size, stage.terms.local_size() + stage.terms.block());
    }
  }

  void run(const Crew& crew) override {
    float* free = crew.shared;
    for (const Stage& stage : stages_) {
      float* to = stage.shards == 1 ? *output_ : free;
      if (stage.length * stage.inner <= stage.terms.block()) {
        run_short(stage, to, crew);
      } else {
        run_long(stage, to, crew);
      }
      partial_ = to;
      if (stage.shards > 1) free += stage.outer * stage.shards * stage.inner;
    }
  }

 private:
  // A block holds one or more whole reductions.
  void run_short(const Stage& stage, float* to, const Crew& crew) const {
    const int size = stage.length * stage.inner;
    const int together = stage.terms.block() / size;
    crew.ranges(stage.outer, kTaskFloats / size, [&](int begin, int end, float* local) {
      Interpreter::Cursor cursor(stage.terms, local);
      for (; begin < end; begin += together) {
        const int count = std::min(together, end - begin);
        fold_(to + begin * stage.inner, cursor.evaluate(begin * size, count * size), count, stage.length, stage.inner);
      }
    });
  }

  // Blocks are combined element by element, and the rows of the combined block last.
  void run_long(const Stage& stage, float* to, const Crew& crew) const {
    const int strips = divide_up(stage.inner, stage.width);
    const int grain = kTaskFloats / (stage.shard_rows * stage.width);
    crew.ranges(stage.outer * stage.shards * strips, grain, [&](int begin, int end, float* local) {
      Interpreter::Cursor cursor(stage.terms, local);
      float* totals = local + stage.terms.local_size();
      for (int item = begin; item < end; ++item) {
        const int column = item % strips * stage.width;
        const int width = std::min(stage.width, stage.inner - column);
        const int first = item / strips % stage.shards * stage.shard_rows;
        const int length = std::min(stage.shard_rows, stage.length - first);
        const int origin = (item / strips / stage.shards * stage.length + first) * stage.inner + column;
        for (int row = 0; row < length; row += stage.rows) {
          const int count = std::min(stage.rows, length - row) * width;
          (row == 0 ? copy_floats : accumulate_)(totals, cursor.evaluate(origin + row * stage.inner, count), count);
        }
        fold_(to + item / strips * stage.inner + column, totals, 1, std::min(stage.rows, length), width);
      }
    });
  }

  decltype(&add_floats) accumulate_;
  decltype(&fold<true>) fold_;
  Address output_;
  float* partial_ = nullptr;  // what the previous stage wrote
  std::vector<Stage> stages_;
};

}  // namespace

KernelPtr make_kernel(const op::Reduce& op, const Operands& operands) {
  return std::make_unique<ReduceKernel>(op, operands);
}

}  // namespace convlet::simd
