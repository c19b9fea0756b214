// Cuts a convolution's output into blocks, and presents the patch of the input under each block so that every window
// lies at the same offsets from its corner. A patch that needs padding is copied into a thread's scratch with its
// zeros; otherwise the input is read where it is. Either way there is no im2col matrix.
#pragma once

#include "backend/simd/kernel.h"

namespace convlet::simd {

// Output pixels: a rectangle in each of some consecutive images.
struct PixelBlock {
  int image;
  int images;
  int y;
  int rows;
  int x;
  int columns;

  int pixels() const { return images * rows * columns; }
};

// Where the pixels of a batch of images lie, in floats.
struct PixelGrid {
  int origin = 0;
  int image_step = 0;
  int row_step = 0;
  int column_step = 0;

  static PixelGrid dense(int height, int width, int channels) {
    return {0, height * width * channels, width * channels, channels};
  }
  int at(int image, int y, int x) const { return origin + image * image_step + y * row_step + x * column_step; }
  void list(const PixelBlock& block, int* offsets) const;
};

// The most pixels in a block, where a pixel costs so many floats of input and output and `products` multiply-adds.
int block_pixels(int total_pixels, int inputs, int outputs, int64_t products);

// Turns a batch under a 1x1 window that skips and pads nothing into a single row of pixels. Says whether it did.
bool flatten_pointwise(Window& window, int& batch);

// Writes a patch from its start to its end. Positions count the elements of the patch and of the input.
class PatchWriter {
 public:
  virtual void copy(int to, int from, int count) const = 0;
  virtual void pad(int to, int count) const = 0;

 protected:
  ~PatchWriter() = default;
};

class Patches {
 public:
  // The window's pads may be negative, and its sizes zero. With `spare`, two vectors can be read at any float of a
  // patch.
  Patches(const Window& window, int batch, int channels, int max_pixels, bool spare);

  int count() const { return divide_up(batch_, images_) * y_.blocks() * x_.blocks(); }
  PixelBlock block(int index) const;
  int max_pixels() const { return images_ * y_.block * x_.block; }
  // Room for a number for each pixel of a block, in whole cache lines.
  int table_size() const { return round_up(max_pixels(), 16); }
  // Floats of scratch that stage() needs.
  int64_t size() const { return copies_ ? int64_t{images_} * y_.extent * x_.extent * channels_ + 8 : 0; }

  // Returns the patch, and lists the offset in it of each pixel's window.
  const float* stage(const float* input, const PixelBlock& block, float* scratch, int* corners) const;
  // The same for any type of element. If size() is 0, the input itself is the patch.
  void stage(const PatchWriter& writer, const PixelBlock& block, int* corners) const;

  // A window is runs of adjacent floats at these offsets from its corner. With `merge`, a run spans a row of taps if
  // they are adjacent; otherwise it is one tap.
  std::vector<int> runs(bool merge) const;

 private:
  // Along one axis a patch holds either the whole span under its windows, or, where strides and dilations make that
  // longer, each window's taps in turn.
  struct Axis {
    WindowAxis window;
    int block = 1;  // outputs
    bool spans = true;
    int extent = 0;  // positions in a copied patch

    void set_block(int outputs);
    int blocks() const { return divide_up(window.output, block); }
    int extent_of(int outputs) const;
    int source(int first_output, int position) const;
    int output_step() const { return spans ? window.stride : window.size; }
    int tap_step() const { return spans ? window.dilation : 1; }
  };

  void copy_row(const PatchWriter& writer, int to, int from, const PixelBlock& block) const;

  Axis y_;
  Axis x_;
  int batch_;
  int channels_;
  int images_ = 1;
  bool copies_;
};

}  // namespace convlet::simd
