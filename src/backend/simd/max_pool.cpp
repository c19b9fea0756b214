// Max pooling and its gradient, with vectors along the channels. Both work a row at a time, and write only that row, so
// rows go to any thread. The common 2x2 window has loops of its own where channels fill a vector; their last vector
// overlaps the one before it.
#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

// The indices i in [0, count) for which first + i * step is in [0, limit).
struct ValidRange {
  int begin;
  int end;

  ValidRange(int first, int step, int count, int limit)
      : begin(first >= 0 ? 0 : (-first - 1) / step + 1),
        end(first + (count - 1) * step < limit ? count
            : first >= limit                   ? 0
                                               : (limit - first - 1) / step + 1) {}
};

bool is_halving(const Window& window, int channels) {
  const auto halves = [](const WindowAxis& axis) {
    return axis.size == 2 && axis.stride == 2 && axis.dilation == 1 && axis.pad == 0 && 2 * axis.output <= axis.input;
  };
  return halves(window.y) && halves(window.x) && channels >= 4;
}

template <bool kWinners>
struct RunningMax {
  Vec best;
  Vec winner{};

  CONVLET_INLINE void add(Vec value, Vec tap) {
    if constexpr (kWinners) winner = choose((value > best) | is_nan(value), tap, winner);
    best = greater_or_nan(best, value);
  }
};

template <bool kWinners>
void halve_row(const Window& window, int channels, const float* image, int y, float* to, float* winners) {
  const float* upper = image + 2 * y * window.x.input * channels;
  const float* lower = upper + window.x.input * channels;
  const int end = window.x.output * channels;
  for (int pixel = 0; pixel < end; pixel += channels) {
    for (int next = 0; next < channels; next += 4) {
      const int at = pixel + std::min(next, channels - 4);
      RunningMax<kWinners> maximum{load(upper + pixel + at)};
      maximum.add(load(upper + pixel + at + channels), constant<1>());
      maximum.add(load(lower + pixel + at), constant<2>());
      maximum.add(load(lower + pixel + at + channels), constant<3>());
      store(to + at, maximum.best);
      if constexpr (kWinners) store(winners + at, maximum.winner);
    }
  }
}

// Pools kVectors vectors of channels, or with kVectors == 1 the `width` that are left.
template <bool kWinners, int kVectors>
CONVLET_INLINE void pool_pixel(const Window& window, int channels, const float* image, int top, int left,
                               ValidRange down, ValidRange across, int width, float* to, float* winners) {
  RunningMax<kWinners> maxima[kVectors];
#pragma unroll
  for (int v = 0; v < kVectors; ++v) maxima[v].best = constant<-kInfinity>();
  for (int ty = down.begin; ty < down.end; ++ty) {
    const int row = (top + ty * window.y.dilation) * window.x.input + left;
    for (int tx = across.begin; tx < across.end; ++tx) {
      const float* from = opaque(image + (row + tx * window.x.dilation) * channels);
      const Vec tap = splat(static_cast<float>(ty * window.x.size + tx));
#pragma unroll
      for (int v = 0; v < kVectors; ++v) maxima[v].add(load_some(from + 4 * v, width), tap);
    }
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    store_some(to + 4 * v, maxima[v].best, width);
    if constexpr (kWinners) store_some(winners + 4 * v, maxima[v].winner, width);
  }
}

template <bool kWinners>
void pool_row(const Window& shared_window, int channels, const float* image, int y, float* to, float* winners) {
  const Window window = shared_window;  // a copy cannot alias the stores
  const int top = y * window.y.stride - window.y.pad;
  const ValidRange down(top, window.y.dilation, window.y.size, window.y.input);
  for (int x = 0; x < window.x.output; ++x) {
    const int left = x * window.x.stride - window.x.pad;
    const ValidRange across(left, window.x.dilation, window.x.size, window.x.input);
    for (int c = 0; c < channels;) {
      const int at = x * channels + c;
      float* winner = kWinners ? winners + at : nullptr;
      if (c + 16 <= channels) {
        pool_pixel<kWinners, 4>(window, channels, image + c, top, left, down, across, 4, to + at, winner);
        c += 16;
      } else {
        pool_pixel<kWinners, 1>(window, channels, image + c, top, left, down, across, channels - c, to + at, winner);
        c += 4;
      }
    }
  }
}

class MaxPoolKernel final : public Kernel {
 public:
  MaxPoolKernel(const op::MaxPool& op, const Operands& operands)
      : window_(op.window),
        batch_(operands.in[0].shape[0]),
        channels_(operands.in[0].shape[3]),
        input_(operands.in[0].address),
        output_(operands.out[0].address),
        winners_(op.winners ? operands.out[1].address : nullptr),
        halves_(is_halving(window_, channels_)) {
    probe::note(halves_ ? Choice::Halving : Choice::General);
  }

  void run(const Executor& executor) override {
    const auto pool =
        halves_ ? (winners_ ? halve_row<true> : halve_row<false>) : (winners_ ? pool_row<true> : pool_row<false>);
    const int height = window_.y.output;
    const int row_size = window_.x.output * channels_;
    const int image_size = window_.y.input * window_.x.input * channels_;
    executor.ranges(batch_ * height, kTaskFloats / 2 / row_size, [&](int begin, int end, float* /*local*/) {
      for (int row = begin; row < end; ++row) {
        pool(window_, channels_, *input_ + row / height * image_size, row % height, *output_ + row * row_size,
             winners_ ? *winners_ + row * row_size : nullptr);
      }
    });
  }

 private:
  Window window_;
  int batch_;
  int channels_;
  Address input_;
  Address output_;
  Address winners_;
  bool halves_;
};

// Writes row y of an image's dx, from that image's dy and winners.
void double_row(const Window& window, int channels, const float* dy, const float* winners, int y, float* dx) {
  const int covered = y < 2 * window.y.output ? window.x.output : 0;
  if (covered > 0) {
    dy += y / 2 * covered * channels;
    winners += y / 2 * covered * channels;
  }
  const Vec left = splat(y % 2 == 0 ? 0 : 2);
  const Vec right = left + splat(1);
  const int end = covered * channels;
  for (int pixel = 0; pixel < end; pixel += channels) {
    for (int next = 0; next < channels; next += 4) {
      const int at = pixel + std::min(next, channels - 4);
      const Vec winner = load(winners + at);
      const Vec value = load(dy + at);
      store(dx + pixel + at, keep(winner == left, value));
      store(dx + pixel + at + channels, keep(winner == right, value));
    }
  }
  fill_floats(dx + 2 * end, 0, window.x.input * channels - 2 * end);
}

void scatter_row(const Window& shared_window, int channels, const float* dy, const float* winners, int y, float* dx) {
  const Window window = shared_window;
  fill_floats(dx, 0, window.x.input * channels);
  for (int ty = 0; ty < window.y.size; ++ty) {
    const int distance = y + window.y.pad - ty * window.y.dilation;
    if (distance < 0 || distance % window.y.stride != 0 || distance / window.y.stride >= window.y.output) continue;
    for (int tx = 0; tx < window.x.size; ++tx) {
      const int first = tx * window.x.dilation - window.x.pad;
      const ValidRange outputs(first, window.x.stride, window.x.output, window.x.input);
      const Vec tap = splat(static_cast<float>(ty * window.x.size + tx));
      for (int x = outputs.begin; x < outputs.end; ++x) {
        const int from = (distance / window.y.stride * window.x.output + x) * channels;
        float* to = dx + (first + x * window.x.stride) * channels;
        for (int c = 0; c < channels; c += 4) {
          const int width = channels - c;
          const Vec share = keep(load_some(winners + from + c, width) == tap, load_some(dy + from + c, width));
          store_some(to + c, load_some(to + c, width) + share, width);
        }
      }
    }
  }
}

class MaxPoolGradientKernel final : public Kernel {
 public:
  MaxPoolGradientKernel(const op::MaxPoolGradient& op, const Operands& operands)
      : window_(op.window),
        batch_(operands.in[0].shape[0]),
        channels_(operands.in[0].shape[3]),
        dy_(operands.in[0].address),
        winners_(operands.in[1].address),
        dx_(operands.out[0].address),
        halves_(is_halving(window_, channels_)) {
    probe::note(halves_ ? Choice::Halving : Choice::General);
  }

  void run(const Executor& executor) override {
    const auto spread = halves_ ? double_row : scatter_row;
    const int height = window_.y.input;
    const int row_size = window_.x.input * channels_;
    const int image_size = window_.y.output * window_.x.output * channels_;
    executor.ranges(batch_ * height, 2 * kTaskFloats / row_size, [&](int begin, int end, float* /*local*/) {
      for (int row = begin; row < end; ++row) {
        const int image = row / height * image_size;
        spread(window_, channels_, *dy_ + image, *winners_ + image, row % height, *dx_ + row * row_size);
      }
    });
  }

 private:
  Window window_;
  int batch_;
  int channels_;
  Address dy_;
  Address winners_;
  Address dx_;
  bool halves_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::MaxPool& op, const Operands& operands) {
  return std::make_unique<MaxPoolKernel>(op, operands);
}

[[clang::minsize]] KernelPtr make_kernel(const op::MaxPoolGradient& op, const Operands& operands) {
  return std::make_unique<MaxPoolGradientKernel>(op, operands);
}

}  // namespace convlet::simd
