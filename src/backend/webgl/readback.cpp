#include "backend/webgl/readback.h"

#include <webgl/webgl2.h>

#include <bit>
#include <limits>

#include "graph/error.h"

namespace convlet::webgl {
namespace {

constexpr int kTexelBytes = kLanes * sizeof(float);
// Texels come over in bands of this many, so that a large tensor needs no second copy on the heap.
constexpr int kReadBandTexels = 1 << 18;

}  // namespace

void TextureReadback::start(const TextureView& view, bool as_bytes) {
  context_.enter();
  expect(!holds_bytes(view.texture->format()), "only floats are read back");
  fence_ = {};
  as_bytes_ = as_bytes;
  layout_ = view.layout;
  matrix_ = view.matrix;
  const Extent extent = layout_.extent(matrix_);
  const int64_t bytes = (extent.texels() + 1) * kTexelBytes;
  if (bytes > std::numeric_limits<GLsizeiptr>::max()) {
    fail("OUT_OF_MEMORY", "A result of ", bytes >> 20, " MB is too large to read from the GPU. Use a smaller batch.");
  }
  buffer_charge_ = {};
  buffer_charge_ = MemoryCharge(bytes);
  if (!buffer_.get()) {
    buffer_ = GlBuffer(context_, generate_one(glGenBuffers));
    framebuffer_ = GlFramebuffer(context_, generate_one(glGenFramebuffers));
  }
  glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer_.get());
  // A new store each time: Chromium warns on the console whenever one is read into twice.
  glBufferData(GL_PIXEL_PACK_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, GL_STREAM_READ);
  // The check waits for the device, so the small reads within a step skip it. A failed allocation among those still
  // shows, because its serial number does not arrive.
  if (bytes > proven_bytes_ && bytes > kReadBandTexels * kTexelBytes) check_allocation(context_, bytes);
  proven_bytes_ = std::max(proven_bytes_, bytes);
  ++serial_;
  glBufferSubData(GL_PIXEL_PACK_BUFFER, static_cast<GLintptr>(bytes - kTexelBytes), sizeof serial_, &serial_);

  glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer_.get());
  for (int layer = 0; layer < extent.layers; ++layer) {
    const intptr_t offset = intptr_t{layer} * extent.width * extent.height * kTexelBytes;
    glFramebufferTextureLayer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, view.texture->id(), 0, layer);
    glReadPixels(0, 0, extent.width, extent.height, GL_RGBA, GL_FLOAT, std::bit_cast<void*>(offset));
  }
  glFramebufferTextureLayer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, 0, 0, 0);
  glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
  fence_ = GlFence(context_, glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
  if (!fence_.get()) fail_context_lost();
  glFlush();
}

bool TextureReadback::poll() {
  context_.enter();
  if (!fence_.get()) return true;
  const GLenum status = glClientWaitSync(fence_.get(), 0, 0);
  if (status == GL_TIMEOUT_EXPIRED) return false;
  if (status == GL_WAIT_FAILED) fail_context_lost();
  collect();
  fence_ = {};
  return true;
}

// When the GPU process dies, its fences pass before the page is told of the loss, and the buffer reads as zeros or as
// its earlier contents. The serial number went the same way as the values, so it shows whether they are real.
void TextureReadback::collect() {
  const Extent extent = layout_.extent(matrix_);
  const int band_lines = std::max(kReadBandTexels / extent.width, 1);
  values_.resize(static_cast<size_t>(matrix_.rows) * matrix_.channels);
  glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer_.get());

  // Each fetch is a round trip to the GPU process, so a small tensor comes over in one piece.
  const bool whole = extent.texels() <= kReadBandTexels;
  const auto fetch = [&](int texel, int count) {
    band_.assign(count * kLanes, 0);
    glGetBufferSubData(GL_PIXEL_PACK_BUFFER, texel * kTexelBytes, count * kTexelBytes, band_.data());
  };
  if (whole) fetch(0, extent.texels() + 1);
  for (int layer = 0; layer < extent.layers; ++layer) {
    for (int line = 0; line < extent.height; line += band_lines) {
      const int lines = std::min(band_lines, extent.height - line);
      const int first = (layer * extent.height + line) * extent.width;
      if (!whole) fetch(first, lines * extent.width);
      const float* texels = band_.data() + (whole ? first * kLanes : 0);
      for_each_texel(layout_, matrix_, layer, line, lines, [&](int element, int texel, int count) {
        for (int lane = 0; lane < count; ++lane) values_[element + lane] = texels[texel * kLanes + lane];
      });
    }
  }
  if (!whole) fetch(extent.texels(), 1);
  glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
  if (std::bit_cast<uint32_t>(band_[band_.size() - kLanes]) != serial_ || context_.lost()) fail_context_lost();
  if (!as_bytes_) return;
  // In place: each byte lands at or before the float that it comes from.
  auto* narrow = reinterpret_cast<uint8_t*>(values_.data());
  for (size_t i = 0; i < values_.size(); ++i) narrow[i] = static_cast<uint8_t>(values_[i]);
}

}  // namespace convlet::webgl
