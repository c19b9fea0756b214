// The engine's image resizing.
#include <emscripten/bind.h>

#include "bindings/convert.h"
#include "runtime/image_resize.h"

namespace convlet::bindings {
namespace {

// `pixels` is { data, width, height }, whose length the package has checked.
val resize_pixels(const val& pixels, int height, int width, int channels) {
  const val data = pixels["data"];
  const ImageSize from{pixels["height"].as<int>(), pixels["width"].as<int>()};
  const auto read = [&](int first_row, std::span<uint8_t> rgba) {
    const size_t start = static_cast<size_t>(first_row) * from.width * 4;
    copy_from_js(data.call<val>("subarray", start, start + rgba.size()), rgba);
  };
  return typed_array<uint8_t>(prepare_image(read, from, {height, width}, channels));
}

}  // namespace

EMSCRIPTEN_BINDINGS(images) { emscripten::function("resizePixels", &resize_pixels); }

}  // namespace convlet::bindings
