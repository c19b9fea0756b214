// Slice, Transpose and Concat: nodes that only move floats. Slices and transposes are one strided copy, which
// moves whole runs where the last axis stays contiguous, and 4x4 blocks where another axis takes its place.
#include <array>

#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

// Copies `rows` runs of `length` floats. Short runs are the usual case: the channels of a pixel.
void copy_runs(float* to, int to_step, const float* from, int from_step, int rows, int length) {
  for (int row = 0; row < rows; ++row) {
    if (length <= 4) {
      store_some(to + row * to_step, load_some(from + row * from_step, length), length);
    } else if (length <= 64) {
      float* line = opaque(to + row * to_step);
      const float* source = opaque(from + row * from_step);
#pragma nounroll
      for (int i = 0; i < length - 4; i += 4) store(line + i, load(source + i));
      store(line + length - 4, load(source + length - 4));
    } else {
      copy_floats(to + row * to_step, from + row * from_step, length);
    }
  }
}

// to[i] = from[i * step]
void gather_floats(float* to, const float* from, int step, int count) {
  for (; count >= 4; count -= 4, to += 4, from += 4 * step) {
    store(to, Vec{from[0], from[step], from[2 * step], from[3 * step]});
  }
  for (int i = 0; i < count; ++i) to[i] = from[i * step];
}

// Fills a dense output from an input that has any strides. Two axes make up a plane, which is cut into rectangles, and
// the other axes number the planes.
class StridedCopyKernel final : public Kernel {
 public:
  [[clang::minsize]] StridedCopyKernel(const Operands& operands, int origin, const std::vector<int>& strides)
      : input_(operands.in[0].address), output_(operands.out[0].address), origin_(origin) {
    const Shape& shape = operands.out[0].shape;
    int size = 1;
    for (int i = rank(shape) - 1; i >= 0; size *= shape[i--]) {
      if (shape[i] == 1) continue;
      if (rank_ > 0 && strides[i] == axes_[rank_ - 1].from_step * axes_[rank_ - 1].size) {
        axes_[rank_ - 1].size *= shape[i];
      } else {
        axes_[rank_++] = {shape[i], strides[i], size};
      }
    }
    for (int i = 2; i < rank_ && axes_[0].from_step != 1; ++i) {
      if (axes_[i].from_step == 1) std::swap(axes_[1], axes_[i]);
    }
    transposes_ = axes_[0].from_step != 1 && axes_[1].from_step == 1 && rank_ > 1;
    // A transposed rectangle is kept near square, so that it uses all of each cache line on both sides.
    width_ = std::min(axes_[0].size, transposes_ ? std::max(64, 1024 / axes_[1].size / 4 * 4) : kTaskFloats);
    height_ = std::min(axes_[1].size, round_up(kTaskFloats / 2 / width_ + 1, 4));
    probe::note(axes_[0].from_step == 1 ? Choice::Runs : transposes_ ? Choice::Blocks : Choice::Strided);
    planes_ = size / (axes_[0].size * axes_[1].size);
  }

  void run(const Executor& executor) override {
    const int across = divide_up(axes_[0].size, width_);
    const int down = divide_up(axes_[1].size, height_);
    executor.ranges(planes_ * down * across, kTaskFloats / (width_ * height_), [&](int begin, int end, float*) {
      for (int item = begin; item < end; ++item) {
        copy_rectangle(item / across / down, item / across % down * height_, item % across * width_);
      }
    });
  }

 private:
  struct Axis {
    int size = 1;
    int from_step = 1;
    int to_step = 1;
  };

  void copy_rectangle(int plane, int row, int column) const {
    const Axis x = axes_[0];
    const Axis y = axes_[1];
    int source = origin_ + row * y.from_step + column * x.from_step;
    float* to = *output_ + row * y.to_step + column;
    for (int i = 2; i < rank_; plane /= axes_[i++].size) {
      source += plane % axes_[i].size * axes_[i].from_step;
      to += plane % axes_[i].size * axes_[i].to_step;
    }
    const float* from = *input_ + source;
    const int width = std::min(width_, x.size - column);
    const int height = std::min(height_, y.size - row);
    if (x.from_step == 1) {
      copy_runs(to, y.to_step, from, y.from_step, height, width);
    } else if (transposes_) {
      transpose_floats(to, y.to_step, from, x.from_step, width, height);
    } else {
      for (int i = 0; i < height; ++i) gather_floats(to + i * y.to_step, from + i * y.from_step, x.from_step, width);
    }
  }

  Address input_;
  Address output_;
  int origin_;
  std::array<Axis, kMaxRank> axes_;  // the output's last axis, the plane's other one, then the rest
  int rank_ = 0;
  bool transposes_;
  int width_;
  int height_;
  int planes_;
};

class ConcatKernel final : public Kernel {
 public:
  [[clang::minsize]] ConcatKernel(const op::Concat& op, const Operands& operands)
      : output_(operands.out[0].address), outer_(element_count(operands.out[0].shape, 0, op.axis)) {
    for (const Operand& input : operands.in) {
      parts_.push_back({input.address, length_, element_count(input.shape) / outer_});
      length_ += parts_.back().length;
    }
  }

  // A task writes a rectangle of the output: several whole lines, or a piece of a long one.
  void run(const Executor& executor) override {
    const int height = std::max(kTaskFloats / length_, 1);
    const int across = divide_up(length_, kTaskFloats);
    executor.each(divide_up(outer_, height) * across, [&](int task, float* /*local*/) {
      const int row = task / across * height;
      const int column = task % across * kTaskFloats;
      for (const Part& part : parts_) {
        const int begin = std::max(column, part.start);
        const int end = std::min(column + kTaskFloats, part.start + part.length);
        if (begin >= end) continue;
        copy_runs(*output_ + row * length_ + begin, length_, *part.address + row * part.length + (begin - part.start),
                  part.length, std::min(height, outer_ - row), end - begin);
      }
    });
  }

 private:
  struct Part {
    Address address;
    int start;  // in a line of the output
    int length;
  };

  Address output_;
  int outer_;
  int length_ = 0;
  std::vector<Part> parts_;
};

std::vector<int> dense_strides(const Shape& shape) { return broadcast_strides(shape, shape); }

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::Slice& op, const Operands& operands) {
  std::vector<int> strides = dense_strides(operands.in[0].shape);
  const int origin = op.start * strides[op.axis];
  if (op.count > 1) strides[op.axis] *= op.step;
  return std::make_unique<StridedCopyKernel>(operands, origin, strides);
}

[[clang::minsize]] KernelPtr make_kernel(const op::Transpose& op, const Operands& operands) {
  return std::make_unique<StridedCopyKernel>(operands, 0,
                                             permuted(dense_strides(operands.in[0].shape), op.permutation));
}

[[clang::minsize]] KernelPtr make_kernel(const op::Concat& op, const Operands& operands) {
  return std::make_unique<ConcatKernel>(op, operands);
}

}  // namespace convlet::simd
