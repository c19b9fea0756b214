#include "train/augment.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "graph/random.h"

namespace convlet {
namespace {

// The two pixels around a position, and the second one's share.
struct Neighbours {
  int low;
  int high;
  float share;
};

Neighbours neighbours(float position, int size, bool blend) {
  position = std::clamp(position, 0.0F, static_cast<float>(size - 1));
  if (!blend) position = std::floor(position + 0.5F);
  const int low = static_cast<int>(position);
  return {low, std::min(low + 1, size - 1), position - static_cast<float>(low)};
}

float mix(float a, float b, float share) { return a + (b - a) * share; }

}  // namespace

Warp draw_warp(const Augmentation& augmentation, const ImageLayout& image, uint32_t key) {
  const auto spread = [&](uint32_t index) { return 2 * random_unit(key, index) - 1; };
  // Whole pixels, so that a shift alone blurs nothing.
  const auto shift = [&](uint32_t index, int size) {
    const float most = std::floor(augmentation.shift * static_cast<float>(size) + 1e-3F);
    return std::floor(random_unit(key, index) * (2 * most + 1)) - most;
  };
  const float angle = spread(0) * augmentation.rotate * std::numbers::pi_v<float> / 180;
  const float zoom = 1 + spread(1) * augmentation.scale;
  const float cosine = std::cos(angle) / zoom;
  const float sine = std::sin(angle) / zoom;
  const float mirror_x = augmentation.flip_x && spread(2) < 0 ? -1 : 1;
  const float mirror_y = augmentation.flip_y && spread(3) < 0 ? -1 : 1;
  // A crop's width over its height is from 3/4 to 4/3 of the image's, as far as such a crop fits in it.
  const float area = 1 - random_unit(key, 7) * (1 - augmentation.crop);
  const float aspect = static_cast<float>(std::pow(double{std::max(area, 0.75F)}, double{spread(8)}));
  const float width = std::sqrt(area * aspect);
  const float height = std::sqrt(area / aspect);
  const auto offset = [&](uint32_t index, float share, int size) {
    return spread(index) * (1 - share) * static_cast<float>(size) / 2;
  };
  return {.xx = width * mirror_x * cosine,
          .xy = width * mirror_x * -sine,
          .x0 = shift(4, image.width) + offset(9, width, image.width),
          .yx = height * mirror_y * sine,
          .yy = height * mirror_y * cosine,
          .y0 = shift(5, image.height) + offset(10, height, image.height),
          .gain = 1 + spread(6) * augmentation.brightness,
          .height = image.height,
          .width = image.width};
}

// Bailey's polar method gives Student's t with 2 alpha degrees of freedom, and 1/2 + t / (2 sqrt(2 alpha + t^2)) has
// the Beta distribution. So no draw is ever rejected.
float draw_mixup_share(float alpha, uint32_t key) {
  const double cosine = std::cos(2 * std::numbers::pi_v<float> * random_unit(key, 0));
  const double square = (std::pow(1.0 - random_unit(key, 1), -1.0 / alpha) - 1) * cosine * cosine;  // t^2 / (2 alpha)
  return static_cast<float>(0.5 - 0.5 / std::sqrt(1 + 1 / square));
}

template <class T>
void warp_image(const Warp& warp, const ImageLayout& layout, bool blend, std::span<const T> from, std::span<T> to) {
  const auto [planes, height, width, channels] = layout;
  // A target may have another resolution than the image that the warp was drawn for.
  const float unit_x = static_cast<float>(warp.width) / static_cast<float>(width);
  const float unit_y = static_cast<float>(warp.height) / static_cast<float>(height);
  const float centre_x = static_cast<float>(width - 1) / 2;
  const float centre_y = static_cast<float>(height - 1) / 2;
  for (int y = 0; y < height; ++y) {
    const float v = (static_cast<float>(y) - centre_y) * unit_y;
    for (int x = 0; x < width; ++x) {
      const float u = (static_cast<float>(x) - centre_x) * unit_x;
      const Neighbours column = neighbours((warp.xx * u + warp.xy * v + warp.x0) / unit_x + centre_x, width, blend);
      const Neighbours row = neighbours((warp.yx * u + warp.yy * v + warp.y0) / unit_y + centre_y, height, blend);
      for (int plane = 0; plane < planes; ++plane) {
        const auto at = [&](int py, int px) { return ((plane * height + py) * width + px) * channels; };
        for (int c = 0; c < channels; ++c) {
          const auto along = [&](int py) {
            return mix(from[at(py, column.low) + c], from[at(py, column.high) + c], column.share);
          };
          const float value = mix(along(row.low), along(row.high), row.share) * warp.gain;
          to[at(y, x) + c] = static_cast<T>(std::is_integral_v<T> ? std::min(value + 0.5F, 255.0F) : value);
        }
      }
    }
  }
}

template void warp_image<uint8_t>(const Warp&, const ImageLayout&, bool, std::span<const uint8_t>, std::span<uint8_t>);
template void warp_image<float>(const Warp&, const ImageLayout&, bool, std::span<const float>, std::span<float>);

}  // namespace convlet
