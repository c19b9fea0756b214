// A separable triangle filter that widens when it shrinks. Each axis is rounded to bytes, with fixed-point weights.
#include "runtime/image_resize.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "graph/error.h"

namespace convlet {
namespace {

using ImageBytes = std::vector<uint8_t>;

constexpr int kWeightBits = 22;
constexpr int32_t kHalf = 1 << (kWeightBits - 1);
constexpr int kStripPixels = 1 << 18;
constexpr int64_t kMaxPixels = int64_t{1} << 27;
// Pillow shrinks the height first in an image that is more than this many times as high as wide.
constexpr int64_t kSlenderRatio = 100;

// The source positions, from `first` on, that make one target position.
struct FilterTaps {
  int first = 0;
  std::vector<int32_t> weights;
};

std::vector<FilterTaps> triangle_taps(int from, int to) {
  const double scale = static_cast<double>(from) / to;
  const double radius = std::max(scale, 1.0);
  const double slope = 1.0 / radius;
  std::vector<FilterTaps> all(to);
  for (int i = 0; i < to; ++i) {
    const double centre = (i + 0.5) * scale;
    const int first = std::max(static_cast<int>(std::floor(centre - radius + 0.5)), 0);
    const int end = std::min(static_cast<int>(std::floor(centre + radius + 0.5)), from);
    const auto height = [&](int x) { return std::max(1.0 - std::abs((x - centre + 0.5) * slope), 0.0); };
    double total = 0;
    for (int x = first; x < end; ++x) total += height(x);
    all[i].first = first;
    for (int x = first; x < end; ++x) {
      all[i].weights.push_back(static_cast<int32_t>(std::floor(0.5 + height(x) / total * (1 << kWeightBits))));
    }
  }
  return all;
}

uint8_t to_byte(int32_t sum) { return static_cast<uint8_t>(std::min(sum >> kWeightBits, 255)); }

uint8_t over_255(uint32_t product) { return static_cast<uint8_t>((product + 127) / 255); }

template <int Channels>
void resize_row(const uint8_t* row, const std::vector<FilterTaps>& columns, uint8_t* out) {
  for (const FilterTaps& taps : columns) {
    int32_t sums[Channels];
    std::fill_n(sums, Channels, kHalf);
    const uint8_t* pixel = row + static_cast<size_t>(taps.first) * Channels;
    for (const int32_t weight : taps.weights) {
      for (int32_t& sum : sums) sum += *pixel++ * weight;
    }
    for (const int32_t sum : sums) *out++ = to_byte(sum);
  }
}

// Appends the resized rows to `out`.
void resize_width(std::span<const uint8_t> rows, int width, int channels, const std::vector<FilterTaps>& columns,
                  ImageBytes& out) {
  const auto resize_one = channels == 1 ? resize_row<1> : channels == 3 ? resize_row<3> : resize_row<4>;
  for (size_t at = 0; at < rows.size(); at += static_cast<size_t>(width) * channels) {
    const size_t end = out.size();
    out.resize(end + columns.size() * channels);
    resize_one(&rows[at], columns, &out[end]);
  }
}

ImageBytes resize_height(ImageBytes image, int from, int to) {
  if (from == to) return image;
  const size_t row_size = image.size() / from;
  ImageBytes out(row_size * to);
  std::vector<int32_t> sums;
  auto target = out.begin();
  for (const FilterTaps& taps : triangle_taps(from, to)) {
    sums.assign(row_size, kHalf);
    const uint8_t* row = &image[taps.first * row_size];
    for (const int32_t weight : taps.weights) {
      for (int32_t& sum : sums) sum += *row++ * weight;
    }
    target = std::transform(sums.begin(), sums.end(), target, to_byte);
  }
  return out;
}

// Composites RGBA on white and packs it to 1 or 3 channels, in place.
void composite_on_white(ImageBytes& pixels, int channels) {
  uint8_t* out = pixels.data();
  for (size_t at = 0; at < pixels.size(); at += 4) {
    const uint32_t alpha = pixels[at + 3];
    uint8_t rgb[] = {pixels[at], pixels[at + 1], pixels[at + 2]};
    if (alpha != 255) {
      for (uint8_t& value : rgb) value = over_255(value * alpha + 255 * (255 - alpha));
    }
    if (channels == 1) {
      *out++ = static_cast<uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);  // BT.601
    } else {
      for (const uint8_t value : rgb) *out++ = value;
    }
  }
  pixels.resize(pixels.size() / 4 * channels);
}

// Filtering premultiplied colours keeps those of invisible pixels from bleeding into their neighbours.
void premultiply(ImageBytes& rgba) {
  for (size_t at = 0; at < rgba.size(); at += 4) {
    for (size_t c = at; c < at + 3; ++c) rgba[c] = over_255(uint32_t{rgba[c]} * rgba[at + 3]);
  }
}

void unpremultiply(ImageBytes& rgba) {
  for (size_t at = 0; at < rgba.size(); at += 4) {
    const int alpha = rgba[at + 3];
    if (alpha == 0) continue;
    for (size_t c = at; c < at + 3; ++c) rgba[c] = static_cast<uint8_t>(std::min(255 * rgba[c] / alpha, 255));
  }
}

void check_size(ImageSize size) {
  if (size.height < 1 || size.width < 1) {
    fail("INVALID_DATA", "An image of ", size.width, "x", size.height, " has no pixels.");
  }
  if (int64_t{size.height} * size.width > kMaxPixels) {
    fail("LIMIT_EXCEEDED", "An image of ", size.width, "x", size.height, " passes the limit of ", kMaxPixels,
         " pixels.");
  }
}

}  // namespace

ImageBytes prepare_image(const RowReader& read, ImageSize from, ImageSize to, int channels) {
  if (channels != 1 && channels != 3 && channels != 4) {
    fail("SHAPE_MISMATCH", "An image gives 1, 3 or 4 channels, not ", channels, ". Pass a tensor instead.");
  }
  const bool height_first = from.height > from.width * kSlenderRatio && to.height < from.height;
  const bool resizes_strips = !height_first && to.width != from.width;
  const bool premultiplied = channels == 4 && from != to;
  const ImageSize between{from.height, resizes_strips ? to.width : from.width};
  for (const ImageSize size : {from, to, between}) check_size(size);

  const std::vector<FilterTaps> columns = triangle_taps(from.width, to.width);
  const int strip_rows = std::max(kStripPixels / from.width, 1);
  ImageBytes image;
  image.reserve(static_cast<size_t>(between.height) * between.width * channels);
  ImageBytes strip;
  for (int row = 0; row < from.height; row += strip_rows) {
    strip.resize(static_cast<size_t>(std::min(strip_rows, from.height - row)) * from.width * 4);
    read(row, strip);
    if (channels != 4) composite_on_white(strip, channels);
    if (premultiplied) premultiply(strip);
    if (resizes_strips) {
      resize_width(strip, from.width, channels, columns, image);
    } else {
      image.insert(image.end(), strip.begin(), strip.end());
    }
  }

  image = resize_height(std::move(image), from.height, to.height);
  if (between.width != to.width) {
    ImageBytes widened;
    resize_width(image, from.width, channels, columns, widened);
    image = std::move(widened);
  }
  if (premultiplied) unpremultiply(image);
  return image;
}

}  // namespace convlet
