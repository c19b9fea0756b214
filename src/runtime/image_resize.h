// Turns RGBA pixels into a model's input. The bytes equal those of Pillow, so that Python can reproduce them:
//   1 channel:  alpha_composite(white, image).convert('L').resize(size, BILINEAR)
//   3 channels: the same with convert('RGB')
//   4 channels: image.resize(size, BILINEAR)
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace convlet {

struct ImageSize {
  int height = 0;
  int width = 0;
  bool operator==(const ImageSize&) const = default;
};

// Fills `rgba` with whole rows from `first_row` on. A photo is read in strips, since wasm memory never shrinks.
using RowReader = std::function<void(int first_row, std::span<uint8_t> rgba)>;

// Returns [to.height, to.width, channels].
std::vector<uint8_t> prepare_image(const RowReader& read, ImageSize from, ImageSize to, int channels);

}  // namespace convlet
