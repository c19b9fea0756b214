// The filter gradient of a depthwise convolution. The routine sums one row of taps over a few rows of dy, one vector of
// channels at a time, with the sums in registers. Tasks are shards of those bands of rows.
#include <utility>

#include "backend/simd/routines/depthwise.h"
#include "backend/simd/routines/depthwise_axis.h"
#include "backend/simd/shards.h"

namespace convlet::simd {
namespace {

// Floats of dy in a band, which every row of taps reads, and which should stay in L1 with the input under it.
constexpr int kGradientBandFloats = 2048;

class DepthwiseFilterGradientKernel final : public Kernel {
 public:
  DepthwiseFilterGradientKernel(const Window& window, const Operands& operands)
      : input_(operands.in[0].address),
        dy_(operands.in[1].address),
        result_(operands.out[0].address),
        y_{window.y},
        x_{window.x},
        channels_(operands.out[0].shape[3]),
        size_(element_count(operands.out[0].shape)),
        // A band also has enough pixels to be worth adding its sums to the shard's.
        band_(even_part(y_.targets(), std::max(kGradientBandFloats / channels_, 36) / x_.targets())),
        bands_(divide_up(y_.targets(), band_)),
        shards_(operands.in[0].shape[0] * bands_, size_),
        routine_(write_routine()) {
    probe::note(Choice::Depthwise);
    shared_size = int64_t{shards_.count() - 1} * size_;
  }

  void run(const Executor& executor) override {
    executor.each(shards_.count(), [&](int shard, float* /*local*/) {
      float* sums = shard == 0 ? *result_ : executor.shared + (shard - 1) * size_;
      fill_floats(sums, 0, size_);
      for (int band = shards_.begin(shard); band < shards_.begin(shard + 1); ++band) {
        for (int tap = 0; tap < y_.window.size; ++tap) add_band(sums, band / bands_, band % bands_ * band_, tap);
      }
    });
    add_shards(*result_, executor.shared, shards_.count() - 1, size_, executor);
  }

 private:
  enum Parameter : uint8_t { kInput, kDy, kSums, kRows };

  void add_band(float* sums, int image, int top, int tap) const {
    int end = std::min(top + band_, y_.targets());
    while (top < end && y_.source(top, tap) < 0) ++top;
    while (top < end && y_.source(end - 1, tap) < 0) --end;
    if (top == end) return;
    routine_(*input_ + (image * y_.sources() + y_.source(top, tap)) * x_.sources() * channels_,
             *dy_ + (image * y_.targets() + top) * x_.targets() * channels_, sums + tap * x_.window.size * channels_,
             end - top, 0);
  }

  Routine write_routine() const {
    const int taps = x_.window.size;
    // Neighbouring pixels have sums of their own, enough to hide the latency of a multiply-add.
    const int sets = std::max(9 / taps, 1);
    const std::vector<TargetGroup> groups = group_targets(x_, 6);
    RoutineWriter writer;
    write_channel_loops(writer, channels_, {kInput, kDy, kSums}, [&](int width) {
      const Lanes sums = writer.zero();
      for (int i = 1; i < sets * taps; ++i) writer.zero();
      const Word input = writer.word(kInput);
      const Word dy = writer.word(kDy);
      writer.begin_loop(writer.word(kRows));
      int position = 0;  // of `input` in its row
      for (const TargetGroup& group : groups) {
        writer.advance(input, (group.first_source - position) * channels_);
        position = group.first_source + group.repeats * group.source_step;
        writer.begin_times(group.repeats);
        std::vector<Lanes> gradients(group.count);
        Lanes pixel = 0;
        int loaded = -1;
        for (const auto& [at, tap, from] : group.terms) {
          if (std::exchange(loaded, from) != from) pixel = writer.load(input, from * channels_, width);
          if (gradients[at] == 0) gradients[at] = writer.load(dy, at * channels_, width);
          const Lanes sum = sums + at % sets * taps + tap;
          writer.assign(sum, writer.apply(LaneOp::MultiplyAdd, pixel, gradients[at], sum));
        }
        writer.advance(input, group.source_step * channels_);
        writer.advance(dy, group.count * channels_);
        writer.end_loop();
      }
      writer.advance(input, (y_.window.stride % y_.sources() * x_.sources() - position) * channels_);
      writer.end_loop();
      for (int tap = 0; tap < taps; ++tap) {
        Lanes total = sums + tap;
        for (int set = 1; set < sets; ++set) total = writer.apply(LaneOp::Add, total, sums + set * taps + tap);
        const Lanes before = writer.load(kSums, tap * channels_, width);
        writer.store(kSums, tap * channels_, writer.apply(LaneOp::Add, before, total), width);
      }
    });
    return writer.finish();
  }

  Address input_;
  Address dy_;
  Address result_;
  DepthwiseAxis y_;
  DepthwiseAxis x_;
  int channels_;
  int size_;
  int band_;   // rows of dy
  int bands_;  // in an image
  Shards shards_;
  Routine routine_;
};

}  // namespace

KernelPtr make_depthwise_filter_gradient(const Window& window, const Operands& operands) {
  return std::make_unique<DepthwiseFilterGradientKernel>(window, operands);
}

}  // namespace convlet::simd
