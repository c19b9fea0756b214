#include "backend/simd/winograd_tiles.h"

#include <array>

namespace convlet::simd {
namespace {

constexpr float kLow = 0.70710678F;
constexpr float kHigh = 1.41421356F;

template <int kCount>
using Line = std::array<Vec, kCount>;

// The transforms along one axis, whose matrices are defined in winograd_tiles.h. They are an object so that a loop can
// hold their few constants in registers.
struct Factors {
  Vec half = constant<0.5F>();
  Vec two = constant<2>();
  Vec low = constant<kLow>();
  Vec high = constant<kHigh>();

  // Multiplies by B.
  CONVLET_INLINE Line<6> spread(const Line<6>& x) const {
    const Vec low_even = subtract_product(two, x[2], x[4]);
    const Vec low_odd = subtract_product(two, x[1], x[3]);
    const Vec high_even = subtract_product(half, x[2], x[4]);
    const Vec high_odd = subtract_product(half, x[1], x[3]) * high;
    const Vec scaled_odd = low_odd * low;
    return {subtract_product(half, x[2], x[0]) + low_even,
            low_even + scaled_odd,
            low_even - scaled_odd,
            high_even + high_odd,
            high_even - high_odd,
            subtract_product(half, low_odd, subtract_product(two, x[3], x[5]))};
  }

  // Multiplies by En.
  template <int kCount>
  CONVLET_INLINE Line<6> evaluate(const Line<kCount>& c) const {
    Line<6> values{c[0], {}, {}, {}, {}, c[kCount - 1]};
    // The polynomial's values at a point and at its negative.
    const auto pair = [&](Vec point, Vec square, int at) __attribute__((always_inline)) {
      Vec even = c[0];
      Vec odd = c[1];
      if constexpr (kCount == 5) even = multiply_add(square, multiply_add(square, c[4], c[2]), even);
      if constexpr (kCount == 3 || kCount == 4) even = multiply_add(square, c[2], even);
      if constexpr (kCount > 3) odd = multiply_add(square, c[3], odd);
      odd *= point;
      values[at] = even + odd;
      values[at + 1] = even - odd;
    };
    pair(low, half, 1);
    pair(high, two, 3);
    return values;
  }

  // Multiplies by En'.
  template <int kCount>
  CONVLET_INLINE Line<kCount> collect(const Line<6>& p) const {
    const Vec low_even = p[1] + p[2];
    const Vec low_odd = (p[1] - p[2]) * low;
    const Vec high_even = p[3] + p[4];
    const Vec high_odd = (p[3] - p[4]) * high;
    Line<kCount> c;
    c[0] = p[0] + low_even + high_even;
    c[1] = low_odd + high_odd;
    if constexpr (kCount > 2) c[2] = multiply_add(two, high_even, low_even * half);
    if constexpr (kCount > 3) c[3] = multiply_add(two, high_odd, low_odd * half);
    if constexpr (kCount > 4) c[4] = multiply_add(two, high_even * two, low_even * half * half);
    c[kCount - 1] += p[5];
    return c;
  }
};

// Multiplies by D.
CONVLET_INLINE Line<6> scale(const Line<6>& p) {
  const Vec low = constant<-2.0 / 3>();
  const Vec high = constant<1.0 / 6>();
  return {p[0], p[1] * low, p[2] * low, p[3] * high, p[4] * high, p[5]};
}

template <int kCount>
using Places = std::array<float*, kCount>;

template <int kCount>
CONVLET_INLINE Places<kCount> evenly(const float* first, int step) {
  Places<kCount> places;
#pragma unroll
  for (int i = 0; i < kCount; ++i, first += step) places[i] = opaque(const_cast<float*>(first));
  return places;
}

template <int kCount>
CONVLET_INLINE Places<kCount> pixels_from(float* const* at, int step, int channel) {
  Places<kCount> places;
  at = opaque(at);
#pragma unroll
  for (int i = 0; i < kCount; ++i) places[i] = opaque(at[i * step] + channel);
  return places;
}

// Applies `line` along both axes of a square, for kVectors adjacent vectors of which `width` lanes are read. rows(i)
// gives the places of a row, and columns(i) those of a column of the result, which passes through finish(values,
// vector). The loops stay loops, which keeps the code small and stops a compiler from hoisting all the loads and
// spilling.
template <int kIn, int kOut, int kVectors, class Rows, class Transform, class Columns, class Finish>
CONVLET_INLINE void both_axes(const Rows& rows, const Transform& line, const Columns& columns, const Finish& finish,
                              int width = 4) {
  Vec halfway[kOut * kIn * kVectors];
#pragma nounroll
  for (int row = 0; row < kIn; ++row) {
    const Places<kIn> from = rows(row);
    Vec* to = opaque(halfway + row * kVectors);
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      Line<kIn> values;
#pragma unroll
      for (int i = 0; i < kIn; ++i) values[i] = load_some(from[i] + 4 * v, width);
      const Line<kOut> results = line(values);
#pragma unroll
      for (int i = 0; i < kOut; ++i) to[i * kIn * kVectors + v] = results[i];
    }
  }
#pragma nounroll
  for (int column = 0; column < kOut; ++column) {
    const Vec* from = opaque(halfway + column * kIn * kVectors);
    const Places<kOut> to = columns(column);
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      Line<kIn> values;
#pragma unroll
      for (int i = 0; i < kIn; ++i) values[i] = from[i * kVectors + v];
      const Line<kOut> results = line(values);
#pragma unroll
      for (int i = 0; i < kOut; ++i) store(to[i] + 4 * v, finish(results[i], v));
    }
  }
}

constexpr auto kAsItIs = [](Vec value, int /*vector*/) { return value; };

// The last vector of channels overlaps the one before it, rather than run past the end.
CONVLET_INLINE int vector_start(int channel, int channels) { return std::min(channel, channels - 4); }

template <int kOutputs, bool kFinishes>
void transform_output(const float* points, int step, int channels, const BiasAndClamp& bias_and_clamp,
                      const TilePixels& pixels) {
  const Factors factors;
  const auto transform = [&]<int kVectors>(int channel) __attribute__((always_inline)) {
    Vec bias[kVectors] = {};
    for (int v = 0; kFinishes && bias_and_clamp.bias && v < kVectors; ++v)
      bias[v] = load(bias_and_clamp.bias + channel + 4 * v);
    const Vec low = load_splat(&bias_and_clamp.low);
    const Vec high = load_splat(&bias_and_clamp.high);
    both_axes<6, kOutputs, kVectors>(
        [&](int row) { return evenly<6>(points + 6 * row * step + channel, step); },
        [&](const Line<6>& p) { return factors.collect<kOutputs>(p); },
        [&](int column) { return pixels_from<kOutputs>(pixels.at + column, TilePixels::kPitch, channel); },
        [&](Vec y, int v) { return kFinishes ? clamp(y + bias[v], low, high) : y; });
  };
  int channel = 0;
  for (; channel + kPanel <= channels; channel += kPanel) transform.template operator()<2>(channel);
  for (; channel < channels; channel += 4) transform.template operator()<1>(vector_start(channel, channels));
}

// From kSide x kSide pixels to the 36 points, with the channels in panels that are `panel_step` apart.
template <int kSide>
void transform_pixels(const TilePixels& pixels, int channels, float* points, int step, int panel_step) {
  const Factors factors;
  const auto transform = [&]<int kVectors>(int channel, int width) __attribute__((always_inline)) {
    const float* to = points + channel / kPanel * panel_step + channel % kPanel;
    both_axes<kSide, 6, kVectors>(
        [&](int row) { return pixels_from<kSide>(pixels.at + row * TilePixels::kPitch, 1, channel); },
        [&](const Line<kSide>& x) {
          if constexpr (kSide == 6) {
            return factors.spread(x);
          } else {
            return factors.evaluate<kSide>(x);
          }
        },
        [&](int column) { return evenly<6>(to + column * step, 6 * step); }, kAsItIs, width);
  };
  int channel = 0;
  for (; channel + kPanel <= channels; channel += kPanel) transform.template operator()<2>(channel, 4);
  for (; channel < channels; channel += 4) transform.template operator()<1>(channel, channels - channel);
}

template <int kTaps>
void transform_filters(const float* filters, int tap_step, int count, float* points, int step) {
  const Factors factors;
  for (int i = 0; i < count; i += kPanel) {
    both_axes<kTaps, 6, 2>([&](int row) { return evenly<kTaps>(filters + row * kTaps * tap_step + i, tap_step); },
                           [&](const Line<kTaps>& w) { return scale(factors.evaluate<kTaps>(w)); },
                           [&](int column) { return evenly<6>(points + column * step + i, 6 * step); }, kAsItIs);
  }
}

template <int kTaps>
void restore_filters(const float* points, int step, int count, float* filters, int tap_step) {
  const Factors factors;
  for (int next = 0; next < count; next += 4) {
    const int i = vector_start(next, count);
    both_axes<6, kTaps, 1>([&](int row) { return evenly<6>(points + 6 * row * step + i, step); },
                           [&](const Line<6>& p) { return factors.collect<kTaps>(scale(p)); },
                           [&](int column) { return evenly<kTaps>(filters + column * tap_step + i, kTaps * tap_step); },
                           kAsItIs);
  }
}

[[clang::minsize]] std::vector<int> tile_starts(const WindowAxis& axis) {
  std::vector<int> starts;
  for (int first = 0; first < axis.output; first += (7 - axis.size) * axis.dilation) {
    for (int start = first; start < std::min(first + axis.dilation, axis.output); ++start) starts.push_back(start);
  }
  return starts;
}

}  // namespace

[[clang::minsize]] WinogradTiling::WinogradTiling(const Window& window, int batch)
    : window_(window), batch_(batch), tops_(tile_starts(window.y)), lefts_(tile_starts(window.x)) {}

PixelBlock WinogradTiling::take_strip(int& tile, int end) const {
  const int across = static_cast<int>(lefts_.size());
  const int down = static_cast<int>(tops_.size());
  const int line = tile / across;
  const int top = tops_[line % down];
  const int left = lefts_[tile % across];
  const int count = std::min(end - tile, across - tile % across);
  const int side = 7 - taps();
  tile += count;
  return {line / down, 1,
          top,         std::min(side, window_.y.output - top),
          left,        std::min(count * side, window_.x.output - left)};
}

std::pair<int, int> WinogradTiling::range(int begin, int end, const PixelGrid& grid, bool inputs) const {
  const int across = static_cast<int>(lefts_.size());
  const int down = static_cast<int>(tops_.size());
  const int height = inputs ? window_.y.input : window_.y.output;
  const auto start = [&](int tile) {
    const int line = std::min(divide_up(tile, across), batch_ * down);
    const int top = tops_[line % down];
    return grid.at(line / down, std::clamp(top + (inputs && top > 0 ? taps() - 1 - window_.y.pad : 0), 0, height), 0);
  };
  return {start(begin), start(end) - start(begin)};
}

void WinogradTiling::find_inputs(int tile, const float* image, const PixelGrid& grid, const float* outside,
                                 TilePixels& pixels) const {
  find(tile, true, image, grid, outside, pixels);
}

void WinogradTiling::find_outputs(int tile, const float* image, const PixelGrid& grid, const float* outside,
                                  TilePixels& pixels) const {
  find(tile, false, image, grid, outside, pixels);
}

void WinogradTiling::find(int tile, bool inputs, const float* image, const PixelGrid& grid, const float* outside,
                          TilePixels& pixels) const {
  static_assert(sizeof(float*) == sizeof(int32_t), "addresses are computed four to a vector");
  const auto& [y, x] = window_;
  const size_t line = tile / lefts_.size();
  const int top = tops_[line % tops_.size()] - (inputs ? y.pad : 0);
  const int left = lefts_[tile % lefts_.size()] - (inputs ? x.pad : 0);
  const int height = inputs ? y.input : y.output;
  const v128_t width = wasm_i32x4_splat(inputs ? x.input : x.output);
  const v128_t elsewhere = wasm_u32x4_splat(reinterpret_cast<uintptr_t>(outside));
  for (int half = 0; half < (inputs ? 2 : 1); ++half) {
    const Ints columns = (Ints{0, 1, 2, 3} + 4 * half) * x.dilation + left;
    const v128_t inside = wasm_u32x4_lt(columns, width);
    const v128_t offsets = wasm_i32x4_mul(columns, wasm_u32x4_splat(grid.column_step * sizeof(float)));
    for (int i = 0; i < (inputs ? 6 : 7 - y.size); ++i) {
      const int row = top + i * y.dilation;
      v128_t addresses = elsewhere;
      if (row >= 0 && row < height) {
        const float* start = image + grid.at(static_cast<int>(line / tops_.size()), row, 0);
        addresses = wasm_i32x4_add(wasm_u32x4_splat(reinterpret_cast<uintptr_t>(start)), offsets);
        addresses = wasm_v128_bitselect(addresses, elsewhere, inside);
      }
      wasm_v128_store(static_cast<void*>(pixels.at + i * TilePixels::kPitch + 4 * half), addresses);
    }
  }
}

void transform_input(const TilePixels& pixels, int channels, float* points, int step, int panel_step) {
  transform_pixels<6>(pixels, channels, points, step, panel_step);
}

void transform_output(int taps, const float* points, int step, int channels, const BiasAndClamp& bias_and_clamp,
                      const TilePixels& pixels) {
  (taps == 5                       ? transform_output<2, true>
   : bias_and_clamp.changes_sums() ? transform_output<4, true>
                                   : transform_output<4, false>)(points, step, channels, bias_and_clamp, pixels);
}

void transform_gradient(int taps, const TilePixels& pixels, int channels, float* points, int step, int panel_step) {
  (taps == 3 ? transform_pixels<4> : transform_pixels<2>)(pixels, channels, points, step, panel_step);
}

void transform_filters(int taps, const float* filters, int tap_step, int count, float* points, int step) {
  (taps == 3 ? transform_filters<3> : transform_filters<5>)(filters, tap_step, count, points, step);
}

void restore_filters(int taps, const float* points, int step, int count, float* filters, int tap_step) {
  (taps == 3 ? restore_filters<3> : restore_filters<5>)(points, step, count, filters, tap_step);
}

[[clang::minsize]] bool winograd_pays(const Window& window, int batch, int groups, int inputs, int outputs) {
  const auto& [y, x] = window;
  // A transformed filter is up to four times as large as the plain one, so the very largest stay plain.
  constexpr int kMostFilters = 256 * 512;
  if (groups != 1 || y.size != x.size || (x.size != 3 && x.size != 5) || y.stride != 1 || x.stride != 1 ||
      y.dilation > y.output || x.dilation > x.output || inputs < 4 || outputs < 4 || inputs * outputs > kMostFilters) {
    return false;
  }
  // In cycles, at eight multiply-adds a cycle. The transforms' shares are fitted to timings on x86.
  const double filters = static_cast<double>(inputs) * round_up(outputs, 4);
  const double direct = filters / 8 * batch * y.output * x.output * y.size * x.size;
  const double tile = filters / 8 * kWinogradPoints + 24.0 * inputs + 40.0 * outputs + 100;
  return WinogradTiling(window, batch).count() * tile + 18 * filters < direct;
}

}  // namespace convlet::simd
