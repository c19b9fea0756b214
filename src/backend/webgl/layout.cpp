#include "backend/webgl/layout.h"

#include <bit>

namespace convlet::webgl {
namespace {

// Pages are all of one size, so with at least this many the unused end of the last is under an eighth of the texture.
constexpr int kMinPages = 8;

int bits_for(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

}  // namespace

Matrix matrix_of(const Shape& shape) {
  if (shape.empty()) return {};
  return {element_count(shape, 0, rank(shape) - 1), shape.back()};
}

int TextureLayout::pages(Matrix matrix) const { return divide_up(matrix.positions(planes), int64_t{1} << page_bits); }

int TextureLayout::lines(Matrix matrix, int page) const {
  const int64_t left = matrix.positions(planes) - (int64_t{page} << page_bits);
  return divide_up<int64_t>(std::min(left, int64_t{1} << page_bits), width());
}

Extent TextureLayout::extent(Matrix matrix) const { return {width(), lines(matrix, 0), pages(matrix) * planes}; }

std::optional<TextureLayout> choose_layout(Matrix matrix, int planes, const Limits& limits) {
  const int64_t positions = matrix.positions(planes);
  const int side_bits = bits_for(limits.texture_size);
  TextureLayout layout{planes, divide_up(bits_for(positions), 2)};
  if (layout.line_bits <= side_bits) return layout;
  layout.line_bits = side_bits;
  layout.page_bits = std::clamp(bits_for(divide_up<int64_t>(positions, kMinPages)) - 1, side_bits, 2 * side_bits);
  if (int64_t{layout.pages(matrix)} * planes > limits.layers) return std::nullopt;
  return layout;
}

std::optional<TextureLayout> fit_layout(TextureLayout layout, Matrix matrix, Extent extent) {
  while (!layout.paged() && layout.lines(matrix, 0) > extent.height && layout.width() < extent.width) {
    ++layout.line_bits;
  }
  const Extent needed = layout.extent(matrix);
  if (needed.width > extent.width || needed.height > extent.height || needed.layers > extent.layers) {
    return std::nullopt;
  }
  return layout;
}

}  // namespace convlet::webgl
