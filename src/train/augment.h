// Random changes to training images. They run on the CPU while a batch is assembled, so every back end sees the same.
#pragma once

#include <cstdint>
#include <span>

namespace convlet {

struct Augmentation {
  float shift = 0;  // share of the height and width
  bool flip_x = false;
  bool flip_y = false;
  float rotate = 0;  // degrees
  float scale = 0;
  float brightness = 0;
  float crop = 1;   // the least share of the area that a random crop keeps
  float mixup = 0;  // the alpha of the Beta distribution

  bool moves() const { return shift > 0 || flip_x || flip_y || rotate > 0 || scale > 0 || crop < 1; }
  bool warps() const { return moves() || brightness > 0; }
};

// [planes, height, width, channels]: NHWC has one plane, NCHW one channel. No planes means that it is no image.
struct ImageLayout {
  int planes = 0;
  int height = 1;
  int width = 1;
  int channels = 1;

  bool is_image() const { return planes > 0; }
};

// The random change to one sample. It maps each point of the result to the original, in pixels from the centre.
struct Warp {
  float xx = 1, xy = 0, x0 = 0;
  float yx = 0, yy = 1, y0 = 0;
  float gain = 1;
  int height = 1;  // of the image whose pixels are the unit
  int width = 1;
};

Warp draw_warp(const Augmentation& augmentation, const ImageLayout& image, uint32_t key);

// The share of the other sample in a mixup: the lesser of x and 1 - x, for x from Beta(alpha, alpha).
float draw_mixup_share(float alpha, uint32_t key);

// Points outside the original take its nearest edge. Without `blend`, as for class indices, each takes its nearest
// pixel.
template <class T>
void warp_image(const Warp& warp, const ImageLayout& layout, bool blend, std::span<const T> from, std::span<T> to);

}  // namespace convlet
