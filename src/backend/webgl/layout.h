// How a tensor lies in an array texture. shaders/include/texels.glsl does the same arithmetic.
//
// A tensor is a matrix: its last axis is the channels, and the others merge into rows. A texel holds one slice of four
// channels, with zeros past the last channel. Rows are dealt in turn to 1, 2, 4 or 8 planes, each a layer of the
// texture, so that a fragment can write neighbouring rows to several render targets. Within its plane a texel has the
// position (row / planes) * slices + slice, which wraps into lines of a power of two. A plane that is too large for one
// layer wraps again, into pages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "graph/rounding.h"
#include "graph/shape.h"

namespace convlet::webgl {

inline constexpr int kLanes = 4;
inline constexpr int kMaxTargets = 8;
// The samplers that WebGL2 guarantees.
inline constexpr int kMaxSources = 16;

struct Matrix {
  int rows = 1;
  int channels = 1;

  int slices() const { return divide_up(channels, kLanes); }
  // Texels in each plane.
  int64_t positions(int planes) const { return int64_t{divide_up(rows, planes)} * slices(); }
  bool operator==(const Matrix&) const = default;
};

Matrix matrix_of(const Shape& shape);

// The device's limits, after BackendOptions has lowered them.
struct Limits {
  int texture_size = 0;  // a power of two
  int layers = 0;
  int targets = 0;  // a power of two, up to kMaxTargets
};

struct Extent {
  int width = 1;
  int height = 1;
  int layers = 1;

  int64_t texels() const { return int64_t{width} * height * layers; }
  bool operator==(const Extent&) const = default;
};

struct TextureLayout {
  static constexpr int kOnePage = 30;

  int planes = 1;
  int line_bits = 0;
  int page_bits = kOnePage;

  int width() const { return 1 << line_bits; }
  bool paged() const { return page_bits != kOnePage; }
  int pages(Matrix matrix) const;
  // The lines of a page that hold any of the matrix.
  int lines(Matrix matrix, int page) const;
  // The smallest texture that holds the matrix.
  Extent extent(Matrix matrix) const;
};

// A nearly square layout, since GPUs shade and cache in small squares. None if no texture can hold the matrix.
std::optional<TextureLayout> choose_layout(Matrix matrix, int planes, const Limits& limits);

// `layout` with lines as long as it takes to fit into an existing texture, or none.
std::optional<TextureLayout> fit_layout(TextureLayout layout, Matrix matrix, Extent extent);

// Calls visit(element, texel, count) for the texels in `lines` lines of a layer, from `first_line`: the row-major index
// of the first element held, the texel's number within those lines, and how many elements it holds.
template <class Visit>
void for_each_texel(const TextureLayout& layout, Matrix matrix, int layer, int first_line, int lines,
                    const Visit& visit) {
  const int slices = matrix.slices();
  const int start = (layer / layout.planes << layout.page_bits) + (first_line << layout.line_bits);
  int row = start / slices * layout.planes + layer % layout.planes;
  int channel = start % slices * kLanes;
  for (int texel = 0; texel < lines << layout.line_bits && row < matrix.rows; ++texel) {
    visit(row * matrix.channels + channel, texel, std::min(kLanes, matrix.channels - channel));
    channel += kLanes;
    if (channel >= matrix.channels) {
      channel = 0;
      row += layout.planes;
    }
  }
}

}  // namespace convlet::webgl
