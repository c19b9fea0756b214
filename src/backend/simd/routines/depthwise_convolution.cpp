// A depthwise convolution or its input gradient, a row at a time. Such a filter does little arithmetic for each float,
// so the image and the filter are read where they lie, and neighbouring pixels share their loads. The routine has code
// of its own for each edge of the row, and so leaves out the taps that fall outside the image or between strides.
#include <cstddef>
#include <numeric>
#include <utility>

#include "backend/simd/routines/depthwise.h"
#include "backend/simd/routines/depthwise_axis.h"
#include "backend/simd/routines/epilogue.h"

namespace convlet::simd {
namespace {

// The epilogue is applied to this much of the output at a time, while it is still in L1.
constexpr int kBandFloats = 2048;
// A row of up to this many taps stays in registers.
constexpr int kMostHeldTaps = 7;

class DepthwiseKernel final : public Kernel {
 public:
  DepthwiseKernel(const Window& window, bool is_gradient, const Expression& epilogue, const Operands& operands)
      : input_(operands.in[0].address),
        filter_(operands.in[1].address),
        output_(operands.out[0].address),
        epilogue_(epilogue, operands),
        y_{window.y, is_gradient},
        x_{window.x, is_gradient},
        channels_(operands.out[0].shape[3]),
        rows_(operands.out[0].shape[0] * y_.targets()),
        band_(divide_up(kBandFloats, row_size())),
        task_rows_(round_up(divide_up(2 * kTaskFloats, row_size()), band_)),
        tap_step_(is_gradient ? window.y.stride / std::gcd(window.y.stride, window.y.dilation) : 1),
        routine_(write_routine()) {
    probe::note(Choice::Depthwise);
    epilogue_.note_parts();
    last_work = {&epilogue_.rest, divide_up(rows_, task_rows_)};
  }

  void run(const Executor& executor) override {
    executor.each(last_work.tasks, [&](int task, float* /*local*/) {
      epilogue_.rest.start_task(task);
      const int end = std::min(rows_, (task + 1) * task_rows_);
      for (int first = task * task_rows_; first < end; first += band_) {
        const int count = std::min(band_, end - first);
        touch_lines(*output_ + first * row_size(), count * row_size());
        for (int row = first; row < first + count; ++row) run_row(row);
        epilogue_.rest.run(task, first * row_size(), count * row_size());
      }
    });
  }

 private:
  enum Parameter : uint8_t { kSource, kWeights, kTarget, kTapRows, kFinish };  // the last is a BiasAndClamp

  int row_size() const { return x_.targets() * channels_; }

  void run_row(int row) const {
    int first_tap = 0;
    int first_source = 0;
    int taps = 0;
    for (int tap = y_.window.size - 1; tap >= 0; --tap) {
      const int source = y_.source(row % y_.targets(), tap);
      if (source < 0) continue;
      first_tap = tap;
      first_source = source;
      ++taps;
    }
    const BiasAndClamp finish = epilogue_.bias_and_clamp();
    routine_(*input_ + (row / y_.targets() * y_.sources() + first_source) * x_.sources() * channels_,
             *filter_ + first_tap * x_.window.size * channels_, *output_ + row * row_size(), taps,
             static_cast<int>(reinterpret_cast<uintptr_t>(&finish)));
  }

  Routine write_routine() const {
    RoutineWriter writer;
    // The sums, the taps and one pixel share 15 registers, and without a fused multiply-add so does a product.
    const int most = std::min(8, 13 - std::min(x_.window.size, kMostHeldTaps));
    for (const TargetGroup& group : group_targets(x_, most)) {
      writer.begin_times(1);  // so that the group's values end with it
      const Word source = writer.word(kSource);
      const Word target = writer.word(kTarget);
      writer.advance(source, group.first_source * channels_);
      writer.advance(target, group.first_target * channels_);
      writer.begin_times(group.repeats);
      const Word weights = writer.word(kWeights);
      const Word bias = writer.load_word(kFinish, 0);
      write_channel_loops(writer, channels_, {source, target, weights, bias},
                          [&](int width) { write_group(writer, group, width, source, weights, bias, target); });
      writer.advance(source, (group.source_step - 1) * channels_);
      writer.advance(target, (group.count - 1) * channels_);
      writer.end_loop();
      writer.end_loop();
    }
    return writer.finish();
  }

  void write_group(RoutineWriter& writer, const TargetGroup& group, int width, Word source, Word weights, Word bias,
                   Word target) const {
    const Lanes sums = epilogue_.has_bias() ? writer.load(bias, 0, width) : writer.zero();
    for (int i = 1; i < group.count; ++i) writer.assign(writer.zero(), sums);
    source = writer.word(source);
    weights = writer.word(weights);
    writer.begin_loop(writer.word(kTapRows));
    std::vector<Lanes> taps(x_.window.size);
    Lanes pixel = 0;
    int loaded = -1;
    for (const auto& [at, tap, from] : group.terms) {
      if (std::exchange(loaded, from) != from) pixel = writer.load(source, from * channels_, width);
      if (taps[tap] == 0 || x_.window.size > kMostHeldTaps) taps[tap] = writer.load(weights, tap * channels_, width);
      writer.assign(sums + at, writer.apply(LaneOp::MultiplyAdd, pixel, taps[tap], sums + at));
    }
    // A step that is never taken may be of any size.
    const int64_t down = int64_t{y_.window.dilation} * tap_step_ / (y_.is_gradient ? -y_.window.stride : 1);
    writer.advance(source, static_cast<int>(down % y_.sources()) * x_.sources() * channels_);
    writer.advance(weights, tap_step_ % y_.window.size * x_.window.size * channels_);
    writer.end_loop();

    static_assert(offsetof(BiasAndClamp, low) == sizeof(float) && offsetof(BiasAndClamp, high) == 2 * sizeof(float));
    const Lanes low = epilogue_.has_low() ? writer.load_splat(kFinish, 1) : 0;
    const Lanes high = epilogue_.has_high() ? writer.load_splat(kFinish, 2) : 0;
    for (int i = 0; i < group.count; ++i) {
      Lanes sum = sums + i;
      if (low != 0) sum = writer.apply(LaneOp::Greater, sum, low);
      if (high != 0) sum = writer.apply(LaneOp::Lesser, sum, high);
      writer.store(target, i * channels_, sum, width);
    }
  }

  Address input_;
  Address filter_;
  Address output_;
  Epilogue epilogue_;
  DepthwiseAxis y_;
  DepthwiseAxis x_;
  int channels_;
  int rows_;  // of all images
  int band_;
  int task_rows_;
  int tap_step_;  // from one row of taps that a target uses to the next
  Routine routine_;
};

}  // namespace

bool suits_depthwise_kernels(const Window& window, int groups, const Shape& filter) {
  // A routine grows with the taps and the stride along a row.
  return groups > 1 && filter[2] == 1 && filter[3] == groups && window.x.size <= 63 && window.x.stride <= 16;
}

KernelPtr make_depthwise_kernel(const Window& window, bool is_gradient, const Expression& epilogue,
                                const Operands& operands) {
  return std::make_unique<DepthwiseKernel>(window, is_gradient, epilogue, operands);
}

}  // namespace convlet::simd
