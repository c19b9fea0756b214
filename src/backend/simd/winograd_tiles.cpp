#include "backend/simd/winograd_tiles.h"

#include <array>

namespace convlet::simd {
namespace {

constexpr float kLow = 0.70710678F;
constexpr float kHigh = 1.41421356F;

template <int kCount>
using Line = std::array<Vec, kCount>;

template <auto kFactor>
CONVLET_INLINE Vec scaled_add(Vec a, Vec b) {
  return multiply_add(constant<kFactor>(), a, b);
}

// Multiplies by B. The matrices are defined in winograd_tiles.h.
CONVLET_INLINE Line<6> spread(const Line<6>& x) {
  const Vec low_even = scaled_add<-2>(x[2], x[4]);
  const Vec low_odd = scaled_add<-2>(x[1], x[3]) * constant<kLow>();
  const Vec high_even = scaled_add<-0.5F>(x[2], x[4]);
  const Vec high_odd = scaled_add<-0.5F>(x[1], x[3]) * constant<kHigh>();
  return {scaled_add<-2.5F>(x[2], x[0] + x[4]),
          low_even + low_odd,
          low_even - low_odd,
          high_even + high_odd,
          high_even - high_odd,
          scaled_add<-2.5F>(x[3], x[1] + x[5])};
}

// The polynomial's values at a point and at its negative.
template <float kPoint, float kSquare, int kCount>
CONVLET_INLINE void evaluate_pair(const Line<kCount>& c, Vec& plus, Vec& minus) {
  Vec even = c[0];
  Vec odd = c[1];
  if constexpr (kCount > 2) even = scaled_add<kSquare>(c[2], even);
  if constexpr (kCount > 3) odd = scaled_add<kSquare>(c[3], odd);
  if constexpr (kCount > 4) even = scaled_add<kSquare * kSquare>(c[4], even);
  odd *= constant<kPoint>();
  plus = even + odd;
  minus = even - odd;
}

// Multiplies by En.
template <int kCount>
CONVLET_INLINE Line<6> evaluate(const Line<kCount>& c) {
  Line<6> values{c[0], {}, {}, {}, {}, c[kCount - 1]};
  evaluate_pair<kLow, 0.5F, kCount>(c, values[1], values[2]);
  evaluate_pair<kHigh, 2.0F, kCount>(c, values[3], values[4]);
  return values;
}

// Multiplies by En'.
template <int kCount>
CONVLET_INLINE Line<kCount> collect(const Line<6>& p) {
  const Vec low_even = p[1] + p[2];
  const Vec low_odd = p[1] - p[2];
  const Vec high_even = p[3] + p[4];
  const Vec high_odd = p[3] - p[4];
  Line<kCount> c;
  c[0] = p[0] + low_even + high_even;
  c[1] = scaled_add<2>(high_odd, low_odd) * constant<kLow>();
  if constexpr (kCount > 2) c[2] = scaled_add<2>(high_even, low_even * constant<0.5F>());
  if constexpr (kCount > 3) c[3] = scaled_add<0.25F>(low_odd, high_odd + high_odd) * constant<kHigh>();
  if constexpr (kCount > 4) c[4] = scaled_add<4>(high_even, low_even * constant<0.25F>());
  c[kCount - 1] += p[5];
  return c;
}

// Multiplies by D.
CONVLET_INLINE Line<6> scale(const Line<6>& p) {
  const Vec low = constant<-2.0 / 3>();
  const Vec high = constant<1.0 / 6>();
  return {p[0], p[1] * low, p[2] * low, p[3] * high, p[4] * high, p[5]};
}

// Applies `line` along both axes of a square: read(row) gives each kIn values, and write(column, values) takes each
// kOut. The loops stay loops, which keeps the code small and stops a compiler from hoisting all the loads and spilling.
template <int kIn, int kOut, class Read, class Transform, class Write>
CONVLET_INLINE void both_axes(const Read& read, const Transform& line, const Write& write) {
  Vec halfway[kOut * kIn];
#pragma nounroll
  for (int row = 0; row < kIn; ++row) {
    const Line<kOut> values = line(read(row));
    Vec* to = opaque(halfway + row);
#pragma unroll
    for (int i = 0; i < kOut; ++i) to[i * kIn] = values[i];
  }
#pragma nounroll
  for (int column = 0; column < kOut; ++column) {
    const Vec* from = opaque(halfway + column * kIn);
    Line<kIn> values;
#pragma unroll
    for (int i = 0; i < kIn; ++i) values[i] = from[i];
    write(column, line(values));
  }
}

template <int kCount>
CONVLET_INLINE Line<kCount> load_line(const float* from, int step, int width = 4) {
  Line<kCount> values;
#pragma unroll
  for (int i = 0; i < kCount; ++i, from = opaque(from + step)) values[i] = load_some(from, width);
  return values;
}

template <size_t kCount>
CONVLET_INLINE void store_line(float* to, int step, const std::array<Vec, kCount>& values, int width = 4) {
#pragma unroll
  for (size_t i = 0; i < kCount; ++i, to = opaque(to + step)) store_some(to, values[i], width);
}

template <int kCount>
CONVLET_INLINE Line<kCount> load_pixels(const TilePixels& pixels, int row, int channel, int width = 4) {
  float* const* at = opaque(pixels.at + row * TilePixels::kPitch);
  Line<kCount> values;
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = load_some(at[i] + channel, width);
  return values;
}

// The last vector of channels overlaps the one before it, rather than run past the end.
CONVLET_INLINE int vector_start(int channel, int channels) { return std::min(channel, channels - 4); }

template <int kOutputs>
void transform_output(const float* points, int step, int channels, const BiasAndClamp& bias_and_clamp,
                      const TilePixels& pixels) {
  const Vec low = splat(bias_and_clamp.low);
  const Vec high = splat(bias_and_clamp.high);
  for (int next = 0; next < channels; next += 4) {
    const int channel = vector_start(next, channels);
    const Vec bias = bias_and_clamp.bias ? load(bias_and_clamp.bias + channel) : Vec{};
    both_axes<6, kOutputs>([&](int row) { return load_line<6>(points + 6 * row * step + channel, step); },
                           collect<kOutputs>,
                           [&](int column, const Line<kOutputs>& y) {
                             float* const* at = opaque(pixels.at + column);
#pragma unroll
                             for (int i = 0; i < kOutputs; ++i) {
                               store(at[i * TilePixels::kPitch] + channel, clamp(y[i] + bias, low, high));
                             }
                           });
  }
}

template <int kOutputs>
void transform_gradient(const TilePixels& pixels, int channels, float* points, int step, int panel_step) {
  for (int channel = 0; channel < channels; channel += 4) {
    float* to = points + channel / kPanel * panel_step + channel % kPanel;
    both_axes<kOutputs, 6>([&](int row) { return load_pixels<kOutputs>(pixels, row, channel, channels - channel); },
                           evaluate<kOutputs>,
                           [&](int column, const Line<6>& p) { store_line(to + column * step, 6 * step, p); });
  }
}

template <int kTaps>
void transform_filters(const float* filters, int tap_step, int count, float* points, int step) {
  for (int i = 0; i < count; i += 4) {
    both_axes<kTaps, 6>([&](int row) { return load_line<kTaps>(filters + row * kTaps * tap_step + i, tap_step); },
                        [](const Line<kTaps>& w) { return scale(evaluate<kTaps>(w)); },
                        [&](int column, const Line<6>& p) { store_line(points + column * step + i, 6 * step, p); });
  }
}

template <int kTaps>
void restore_filters(const float* points, int step, int count, float* filters, int tap_step) {
  for (int next = 0; next < count; next += 4) {
    const int i = vector_start(next, count);
    both_axes<6, kTaps>(
        [&](int row) { return load_line<6>(points + 6 * row * step + i, step); },
        [](const Line<6>& p) { return collect<kTaps>(scale(p)); },
        [&](int column, const Line<kTaps>& w) { store_line(filters + column * tap_step + i, kTaps * tap_step, w); });
  }
}

std::vector<int> tile_starts(const WindowAxis& axis) {
  std::vector<int> starts;
  for (int first = 0; first < axis.output; first += (7 - axis.size) * axis.dilation) {
    for (int start = first; start < std::min(first + axis.dilation, axis.output); ++start) starts.push_back(start);
  }
  return starts;
}

}  // namespace

WinogradTiling::WinogradTiling(const Window& window, int batch)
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
  const auto transform = [&](int channel, int width) __attribute__((always_inline)) {
    float* to = points + channel / kPanel * panel_step + channel % kPanel;
    both_axes<6, 6>([&](int row) { return load_pixels<6>(pixels, row, channel, width); }, spread,
                    [&](int column, const Line<6>& p) { store_line(to + column * step, 6 * step, p); });
  };
  int channel = 0;
  for (; channel + 4 <= channels; channel += 4) transform(channel, 4);
  if (channel < channels) transform(channel, channels - channel);
}

void transform_output(int taps, const float* points, int step, int channels, const BiasAndClamp& bias_and_clamp,
                      const TilePixels& pixels) {
  (taps == 3 ? transform_output<4> : transform_output<2>)(points, step, channels, bias_and_clamp, pixels);
}

void transform_gradient(int taps, const TilePixels& pixels, int channels, float* points, int step, int panel_step) {
  (taps == 3 ? transform_gradient<4> : transform_gradient<2>)(pixels, channels, points, step, panel_step);
}

void transform_filters(int taps, const float* filters, int tap_step, int count, float* points, int step) {
  (taps == 3 ? transform_filters<3> : transform_filters<5>)(filters, tap_step, count, points, step);
}

void restore_filters(int taps, const float* points, int step, int count, float* filters, int tap_step) {
  (taps == 3 ? restore_filters<3> : restore_filters<5>)(points, step, count, filters, tap_step);
}

bool winograd_pays(const Window& window, int batch, int groups, int inputs, int outputs) {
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
