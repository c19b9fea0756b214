#include "backend/simd/patches.h"

#include "backend/simd/tiles.h"

namespace convlet::simd {
namespace {

// A larger patch is cut down, even if that leaves the micro-kernels short tiles.
constexpr int kLargestPatch = 1 << 17;

// A stride or dilation that is never used may be any size, and would overflow an offset.
WindowAxis without_idle_steps(WindowAxis axis) {
  if (axis.output == 1) axis.stride = 1;
  if (axis.size <= 1) axis.dilation = 1;
  return axis;
}

class FloatPatchWriter final : public PatchWriter {
 public:
  FloatPatchWriter(const float* input, float* patch) : input_(input), patch_(patch) {}

  void copy(int to, int from, int count) const override { copy_floats(patch_ + to, input_ + from, count); }
  void pad(int to, int count) const override { fill_floats(patch_ + to, 0, count); }

 private:
  const float* input_;
  float* patch_;
};

}  // namespace

void PixelGrid::list(const PixelBlock& block, int* offsets) const {
  for (int image = block.image; image < block.image + block.images; ++image) {
    for (int y = block.y; y < block.y + block.rows; ++y, offsets += block.columns) {
      list_offsets(offsets, block.columns, at(image, y, block.x), column_step);
    }
  }
}

int block_pixels(int total_pixels, int inputs, int outputs, int64_t products) {
  // The input of a block should stay in L1 beside a panel, and its output in L2.
  const int cached = std::min({4096 / inputs, 32768 / outputs, 1024});
  // Sixteen blocks let threads balance their load, as long as each block has enough work for a task.
  const int shared = std::max<int>(total_pixels / 16, 16 * kTaskFloats / std::max<int64_t>(products, 1));
  // Below this, loading the panels would cost too much for each pixel.
  constexpr int kFewest = 64;
  return std::max(std::min(cached, shared), kFewest);
}

bool flatten_pointwise(Window& window, int& batch) {
  if (!window.is_pointwise()) return false;
  window.x.input = window.x.output = batch * window.y.input * window.x.input;
  window.y.input = window.y.output = batch = 1;
  return true;
}

void Patches::Axis::set_block(int outputs) {
  block = outputs;
  spans = window.span(block) <= int64_t{block} * window.size;
  extent = extent_of(block);
}

int Patches::Axis::extent_of(int outputs) const {
  return spans ? static_cast<int>(window.span(outputs)) : outputs * window.size;
}

int Patches::Axis::source(int first_output, int position) const {
  if (spans) return first_output * window.stride + position - window.pad;
  return (first_output + position / window.size) * window.stride + position % window.size * window.dilation -
         window.pad;
}

[[clang::minsize]] Patches::Patches(const Window& window, int batch, int channels, int max_pixels, bool spare)
    : y_{without_idle_steps(window.y)},
      x_{without_idle_steps(window.x)},
      batch_(batch),
      channels_(channels),
      copies_(window.y.size > 0 && window.x.size > 0 && (spare || window.is_padded())) {
  const int height = window.y.output;
  const int width = window.x.output;
  do {
    // Several rows to a block, so that the rows that neighbouring blocks share are a small part of a patch.
    x_.set_block(even_part(width, max_pixels / std::min(height, window.y.size > 1 ? 4 : 1)));
    y_.set_block(even_part(height, max_pixels / x_.block));
    images_ = even_part(batch, max_pixels / (height * width));
    max_pixels /= 2;
  } while (size() > kLargestPatch && max_pixels > 0);
  if (!copies_) y_.spans = x_.spans = true;
}

PixelBlock Patches::block(int index) const {
  const int x = index % x_.blocks() * x_.block;
  const int y = index / x_.blocks() % y_.blocks() * y_.block;
  const int image = index / x_.blocks() / y_.blocks() * images_;
  return {image, std::min(images_, batch_ - image),       y, std::min(y_.block, y_.window.output - y),
          x,     std::min(x_.block, x_.window.output - x)};
}

[[clang::minsize]] std::vector<int> Patches::runs(bool merge) const {
  const int row_step = (copies_ ? x_.extent : x_.window.input) * channels_;
  const int across = merge && x_.tap_step() == 1 ? std::min(x_.window.size, 1) : x_.window.size;
  std::vector<int> offsets(y_.window.size * across);
  for (int ty = 0; ty < y_.window.size && across > 0; ++ty) {
    list_offsets(&offsets[ty * across], across, ty * y_.tap_step() * row_step, x_.tap_step() * channels_);
  }
  return offsets;
}

void Patches::copy_row(const PatchWriter& writer, int to, int from, const PixelBlock& block) const {
  const int extent = x_.extent_of(block.columns);
  if (x_.spans) {
    const int first = x_.source(block.x, 0);
    const int begin = std::clamp(-first, 0, extent);
    const int end = std::clamp(x_.window.input - first, begin, extent);
    writer.pad(to, begin * channels_);
    if (begin < end) writer.copy(to + begin * channels_, from + (first + begin) * channels_, (end - begin) * channels_);
    writer.pad(to + end * channels_, (extent - end) * channels_);
    return;
  }
  for (int position = 0; position < extent; ++position, to += channels_) {
    const int x = x_.source(block.x, position);
    if (x >= 0 && x < x_.window.input) {
      writer.copy(to, from + x * channels_, channels_);
    } else {
      writer.pad(to, channels_);
    }
  }
}

const float* Patches::stage(const float* input, const PixelBlock& block, float* scratch, int* corners) const {
  stage(FloatPatchWriter(input, scratch), block, corners);
  return copies_ ? scratch : input;
}

void Patches::stage(const PatchWriter& writer, const PixelBlock& block, int* corners) const {
  const PixelGrid source = PixelGrid::dense(y_.window.input, x_.window.input, channels_);
  if (!copies_) {
    PixelGrid windows;
    if (y_.window.size > 0 && x_.window.size > 0) {
      windows = {source.at(0, -y_.window.pad, -x_.window.pad), source.image_step, y_.window.stride * source.row_step,
                 x_.window.stride * channels_};
    }
    windows.list(block, corners);
    return;
  }
  const PixelGrid patch = PixelGrid::dense(y_.extent, x_.extent, channels_);
  const int rows = y_.extent_of(block.rows);
  for (int image = 0; image < block.images; ++image) {
    for (int row = 0; row < rows; ++row) {
      const int y = y_.source(block.y, row);
      const int to = patch.at(image, row, 0);
      if (y >= 0 && y < y_.window.input) {
        copy_row(writer, to, source.at(block.image + image, y, 0), block);
      } else {
        writer.pad(to, patch.row_step);
      }
    }
  }
  const PixelGrid windows{0, patch.image_step, y_.output_step() * patch.row_step, x_.output_step() * channels_};
  windows.list({0, block.images, 0, block.rows, 0, block.columns}, corners);
}

}  // namespace convlet::simd
