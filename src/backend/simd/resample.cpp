// A sparse matrix times the middle axis of [outer, length, inner]. Each output line is a weighted sum of input lines,
// with vectors along `inner`.
#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

// The most floats of a line that one item covers, so that threads can share a few long lines.
constexpr int kStrip = 4096;

// Sums kVectors vectors of each line, or with kVectors == 1 the `width` floats that are left.
template <int kVectors>
CONVLET_INLINE void blend(float* to, const float* from, int inner, const int* sources, const float* weights, int count,
                          int width) {
  Vec sums[kVectors];
  const float* line = opaque(from + sources[0] * inner);
#pragma unroll
  for (int v = 0; v < kVectors; ++v) sums[v] = load_some(line + 4 * v, width) * load_splat(weights);
  for (int k = 1; k < count; ++k) {
    line = opaque(from + sources[k] * inner);
    const Vec weight = load_splat(weights + k);
#pragma unroll
    for (int v = 0; v < kVectors; ++v) sums[v] = multiply_add(load_some(line + 4 * v, width), weight, sums[v]);
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v) store_some(to + 4 * v, sums[v], width);
}

class ResampleKernel final : public Kernel {
 public:
  [[clang::minsize]] ResampleKernel(const op::Resample& op, const Operands& operands)
      : taps_(op.taps), input_(operands.in[0].address), output_(operands.out[0].address) {
    const Shape& shape = operands.in[0].shape;
    outer_ = element_count(shape, 0, op.axis);
    length_ = shape[op.axis];
    inner_ = element_count(shape, op.axis + 1, rank(shape));
  }

  void run(const Executor& executor) override {
    const int rows = taps_->rows();
    const int strips = divide_up(inner_, kStrip);
    const int taps_per_row = static_cast<int>(taps_->sources.size()) / rows + 1;
    const int grain = 2 * kTaskFloats / std::clamp(inner_, 4, kStrip) / taps_per_row;
    executor.ranges(outer_ * strips * rows, grain, [&](int begin, int end, float* /*local*/) {
      while (begin < end) {
        const int outer = begin / rows / strips;
        const int column = begin / rows % strips * kStrip;
        const int count = std::min(end - begin, rows - begin % rows);
        blend_rows(*output_ + outer * rows * inner_ + column, *input_ + outer * length_ * inner_ + column, begin % rows,
                   count, std::min(kStrip, inner_ - column));
        begin += count;
      }
    });
  }

 private:
  void blend_rows(float* output, const float* from, int first, int rows, int width) const {
    const int inner = inner_;
    const int* starts = taps_->starts.data();
    for (int row = first; row < first + rows; ++row) {
      float* to = output + row * inner;
      const int* sources = taps_->sources.data() + starts[row];
      const float* weights = taps_->weights.data() + starts[row];
      const int count = starts[row + 1] - starts[row];
      if (count == 0) {
        fill_floats(to, 0, width);
        continue;
      }
      int i = 0;
      for (; i + 16 <= width; i += 16) blend<4>(opaque(to + i), from + i, inner, sources, weights, count, 4);
      for (; i < width; i += 4) blend<1>(to + i, from + i, inner, sources, weights, count, width - i);
    }
  }

  std::shared_ptr<const Taps> taps_;
  Address input_;
  Address output_;
  int outer_;
  int length_;
  int inner_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::Resample& op, const Operands& operands) {
  return std::make_unique<ResampleKernel>(op, operands);
}

}  // namespace convlet::simd
