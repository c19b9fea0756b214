// Winograd's minimal filtering on 6x6 tiles: F(4x4, 3x3) and F(2x2, 5x5), which need 25% and 36% of a direct
// convolution's multiplications. Along one axis, with r taps and m = 7 - r outputs,
//
//     y = Em' (D Er w * B x)        dw = Er' D (Em dy * B x)
//
// where En evaluates a polynomial with n coefficients at six points, ' transposes, D is diagonal and * is element-wise.
// The points are 0, +-sqrt(1/2), +-sqrt(2) and infinity, which round less than the usual small integers.
#pragma once

#include "backend/simd/patches.h"
#include "backend/simd/tiles.h"

namespace convlet::simd {

inline constexpr int kWinogradPoints = 36;

// The pixels of one tile, each as the address of its first channel.
struct TilePixels {
  static constexpr int kPitch = 8;
  alignas(16) float* at[6 * kPitch];
};

// The tiles that cover a stride-1 window's output. With dilation d, a tile's pixels are d apart, and tiles interleave.
class WinogradTiling {
 public:
  WinogradTiling(const Window& window, int batch);

  int count() const { return batch_ * static_cast<int>(tops_.size() * lefts_.size()); }
  int taps() const { return window_.x.size; }

  // The output pixels of the tiles from `tile` to the end of their row, or to `end`. Advances `tile` past them. Needs a
  // window without dilation.
  PixelBlock take_strip(int& tile, int end) const;

  // The floats from the first pixel of the tiles in [begin, end) to that of the next tiles, as a start and a length.
  // For inputs the range is shifted down to the rows that the tiles before them did not read.
  std::pair<int, int> range(int begin, int end, const PixelGrid& grid, bool inputs) const;

  // Pixels past an edge get the address `outside`.
  void find_inputs(int tile, const float* image, const PixelGrid& grid, const float* outside, TilePixels& pixels) const;
  void find_outputs(int tile, const float* image, const PixelGrid& grid, const float* outside,
                    TilePixels& pixels) const;

 private:
  void find(int tile, bool inputs, const float* image, const PixelGrid& grid, const float* outside,
            TilePixels& pixels) const;

  Window window_;
  int batch_;
  std::vector<int> tops_;
  std::vector<int> lefts_;
};

// Below, a tile's 36 points lie `step` floats apart, and `taps` is 3 or 5. transform_output and restore_filters need
// at least four channels or filters.

// B x B', with the channels in panels that are `panel_step` apart. At kPanel they are all adjacent.
// The last vector is stored whole.
void transform_input(const TilePixels& pixels, int channels, float* points, int step, int panel_step);
// Em' points Em, and then the bias and clamp.
void transform_output(int taps, const float* points, int step, int channels, const BiasAndClamp& bias_and_clamp,
                      const TilePixels& pixels);
// Em dy Em', with the channels in panels that are `panel_step` apart.
void transform_gradient(int taps, const TilePixels& pixels, int channels, float* points, int step, int panel_step);
// D Er w Er' D for `count` adjacent filters, a multiple of kPanel, whose taps lie `tap_step` apart.
void transform_filters(int taps, const float* filters, int tap_step, int count, float* points, int step);
// Er' D points D Er for `count` adjacent filters.
void restore_filters(int taps, const float* points, int step, int count, float* filters, int tap_step);

// Whether Winograd's method can serve a convolution, or either of its gradients, and should be faster.
bool winograd_pays(const Window& window, int batch, int groups, int inputs, int outputs);

}  // namespace convlet::simd
