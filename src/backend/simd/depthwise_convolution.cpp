// A depthwise correlation, chosen for rows of 3 or 5 adjacent taps at stride 1 or 2, from four channels on. Such a
// filter does little arithmetic for each float, so the input is read where it lies, with no padded patch, and
// neighbouring outputs share their loads. Taps outside the image are left out of the loops.
#include <array>

#include "backend/simd/correlation.h"

namespace convlet::simd {
namespace {

constexpr int kTilePixels = 4;
// The rest of the epilogue is applied to this much of the output at a time, while it is still in L1.
constexpr int kBandFloats = 2048;

// What the tiles of one row of the output share. Steps are in floats.
struct RowLayout {
  int channels;
  int rows;          // of taps that are inside the image
  int row_step;      // of the input, from one row of taps to the next
  int weights_step;  // likewise
  int vector_step;   // of the weights, from four channels to the next
  int output_step;   // from pixel to pixel
  BiasAndClamp bias_and_clamp;
};

// All channels of kPixels outputs. The last vector of channels overlaps the one before it.
template <int kTaps, int kStride, int kPixels>
[[gnu::noinline]] void run_tile(const RowLayout& shared, const float* corner, const float* filter, float* output) {
  const RowLayout layout = shared;  // a copy cannot alias the stores
  for (int next = 0; next < layout.channels; next += 4, filter += layout.vector_step) {
    const int channel = std::min(next, layout.channels - 4);
    const Vec bias = layout.bias_and_clamp.bias ? load(layout.bias_and_clamp.bias + channel) : Vec{};
    Vec sums[kPixels];
#pragma unroll
    for (Vec& sum : sums) sum = bias;
    const float* row = corner + channel;
    const float* weights = filter;
#pragma nounroll
    for (int left = layout.rows; left > 0;
         --left, row += layout.row_step, weights = opaque(weights + layout.weights_step)) {
      const float* from = row;
#pragma unroll
      for (int x = 0; x < (kPixels - 1) * kStride + kTaps; ++x, from = opaque(from + layout.channels)) {
        const Vec value = load(from);
#pragma unroll
        for (int i = 0; i < kPixels; ++i) {
          const int tap = x - i * kStride;
          if (tap >= 0 && tap < kTaps) sums[i] = multiply_add(value, load(weights + 4 * tap), sums[i]);
        }
      }
    }
    const Vec low = load_splat(&shared.bias_and_clamp.low);
    const Vec high = load_splat(&shared.bias_and_clamp.high);
    float* to = output + channel;
#pragma unroll
    for (int i = 0; i < kPixels; ++i, to = opaque(to + layout.output_step)) store(to, clamp(sums[i], low, high));
  }
}

using TileFunction = void (*)(const RowLayout&, const float*, const float*, float*);

// Indexed by the number of taps minus one.
constexpr std::array<TileFunction, 5> kSinglePixel{run_tile<1, 1, 1>, run_tile<2, 1, 1>, run_tile<3, 1, 1>,
                                                   run_tile<4, 1, 1>, run_tile<5, 1, 1>};

TileFunction tile_function(const WindowAxis& x) {
  if (x.size == 3) return x.stride == 1 ? run_tile<3, 1, kTilePixels> : run_tile<3, 2, kTilePixels>;
  return x.stride == 1 ? run_tile<5, 1, kTilePixels> : run_tile<5, 2, kTilePixels>;
}

// The taps [begin, end) of one output that are inside the image, and the input position of the first.
struct ValidTaps {
  int begin;
  int end;
  int position;

  ValidTaps(const WindowAxis& axis, int output) {
    const int first = output * axis.stride - axis.pad;
    begin = std::min(std::max(-first, 0), axis.size);
    end = std::clamp(axis.input - first, begin, axis.size);
    position = begin < end ? first + begin : 0;
  }
};

class DepthwiseMethod final : public CorrelationMethod {
 public:
  explicit DepthwiseMethod(const Correlation& problem)
      : problem_(problem), vector_step_(4 * problem.window.y.size * problem.window.x.size) {
    packed_size = int64_t{divide_up(problem.groups, 4)} * vector_step_;
    probe::note(Choice::Depthwise);
  }

  // As [four channels][row of taps][tap][4].
  void pack(const float* filter, float* packed, const Executor& /*executor*/) const override {
    const FilterView& view = problem_.filter;
    for (int next = 0; next < problem_.groups; next += 4) {
      const float* from = filter + view.origin + std::min(next, problem_.groups - 4);
      for (int ty = 0; ty < problem_.window.y.size; ++ty) {
        for (int tx = 0; tx < problem_.window.x.size; ++tx, packed += 4) {
          store(packed, load(from + (ty * view.y_step + tx * view.x_step)));
        }
      }
    }
  }

  void run(const float* input, const float* packed, float* output, const Epilogue& epilogue, bool with_rest,
           const Executor& executor) const override {
    const int row_size = problem_.window.x.output * problem_.groups;
    const int band = divide_up(kBandFloats, row_size);
    const int rows = problem_.batch * problem_.window.y.output;
    executor.ranges(rows, round_up(divide_up(kTaskFloats, row_size), band), [&](int begin, int end, float* local) {
      for (; begin < end; begin += band) {
        const int count = std::min(band, end - begin);
        for (int row = begin; row < begin + count; ++row)
          run_row(input, packed, output, epilogue.bias_and_clamp(), row);
        if (with_rest) epilogue.apply_rest(begin * row_size, count * row_size, 1, 0, local);
      }
    });
  }

 private:
  void run_row(const float* input, const float* packed, float* output, const BiasAndClamp& bias_and_clamp,
               int row) const {
    const auto& [y, x] = problem_.window;
    const int channels = problem_.groups;
    const PixelGrid source = PixelGrid::dense(y.input, x.input, channels);
    const ValidTaps down(y, row % y.output);
    const RowLayout layout{channels,     down.end - down.begin,       source.row_step, 4 * x.size,
                           vector_step_, problem_.output.column_step, bias_and_clamp};
    input += source.at(row / y.output, down.position, 0);
    packed += down.begin * layout.weights_step;
    output += problem_.output.at(row / y.output, row % y.output, 0);

    const TileFunction tile = tile_function(x);
    const auto fits = [&](int at) {
      return at >= 0 && at + kTilePixels <= x.output && at * x.stride >= x.pad &&
             (at + kTilePixels - 1) * x.stride - x.pad + x.size <= x.input;
    };
    for (int at = 0; at < x.output;) {
      // A last tile that overlaps finished outputs costs less than three single pixels.
      if (!fits(at) && fits(at - 1)) --at;
      if (fits(at)) {
        tile(layout, input + (at * x.stride - x.pad) * channels, packed, output + at * layout.output_step);
        at += kTilePixels;
        continue;
      }
      const ValidTaps across(x, at);
      RowLayout edge = layout;
      if (across.begin == across.end) edge.rows = 0;
      kSinglePixel[std::max(across.end - across.begin, 1) - 1](
          edge, input + across.position * channels, packed + 4 * across.begin, output + at++ * layout.output_step);
    }
  }

  Correlation problem_;
  int vector_step_;
};

}  // namespace

bool suits_depthwise_method(const Correlation& c) {
  const auto& [y, x] = c.window;
  return c.groups >= 4 && c.inputs == 1 && c.outputs == 1 && (x.size == 3 || x.size == 5) && x.stride <= 2 &&
         x.dilation == 1 && y.dilation == 1 && y.size > 0;
}

std::unique_ptr<CorrelationMethod> make_depthwise_method(const Correlation& correlation) {
  return std::make_unique<DepthwiseMethod>(correlation);
}

}  // namespace convlet::simd
