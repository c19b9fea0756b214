#include "backend/webgl/texture.h"

#include <array>
#include <limits>
#include <vector>

#include "graph/error.h"

namespace convlet::webgl {
namespace {

struct FormatInfo {
  GLenum stored;
  GLenum uploaded;
  int lanes;
  int bytes;
};

// In the order of TexelFormat.
constexpr std::array<FormatInfo, 6> kFormats{{
    {GL_RGBA32F, GL_RGBA, 4, 16},
    {GL_RGBA16F, GL_RGBA, 4, 8},
    {GL_R8, GL_RED, 1, 1},
    {GL_RG8, GL_RG, 2, 2},
    {GL_RGB8, GL_RGB, 3, 3},
    {GL_RGBA8, GL_RGBA, 4, 4},
}};

const FormatInfo& info(TexelFormat format) { return kFormats[static_cast<int>(format)]; }

// Uploads go in bands of this many texels, so that a large tensor needs no second copy on the heap.
constexpr int kBandTexels = 1 << 16;

template <class T>
void upload_as(GLenum type, const TextureView& view, std::span<const T> values) {
  const auto& [texture, layout, matrix] = view;
  expect(values.size() == static_cast<size_t>(matrix.rows) * matrix.channels, "a write fills the whole tensor");
  const FormatInfo& format = info(texture->format());
  std::vector<T>& band = texture->context().staging<T>();
  const int band_lines = std::max(kBandTexels / layout.width(), 1);
  glBindTexture(GL_TEXTURE_2D_ARRAY, texture->id());
  for (int layer = 0; layer < layout.extent(matrix).layers; ++layer) {
    const int end = layout.lines(matrix, layer / layout.planes);
    for (int line = 0; line < end; line += band_lines) {
      const int lines = std::min(band_lines, end - line);
      band.assign(lines * layout.width() * format.lanes, T{});
      for_each_texel(layout, matrix, layer, line, lines, [&](int element, int texel, int count) {
        for (int lane = 0; lane < count; ++lane) band[texel * format.lanes + lane] = values[element + lane];
      });
      glTexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, line, layer, layout.width(), lines, 1, format.uploaded, type,
                      band.data());
    }
  }
}

}  // namespace

TexelFormat byte_format(int channels) {
  return static_cast<TexelFormat>(static_cast<int>(TexelFormat::Bytes1) + std::min(channels, kLanes) - 1);
}

int texel_bytes(TexelFormat format) { return info(format).bytes; }

// Drivers report a size that they refuse with various codes, so any error counts.
void check_allocation(const Context& context, int64_t bytes) {
  bool failed = false;
  while (glGetError() != GL_NO_ERROR && !context.lost()) failed = true;
  context.enter();
  if (failed) {
    fail("OUT_OF_MEMORY", "The GPU could not allocate ", divide_up<int64_t>(bytes, 1 << 20),
         " MB. Use a smaller batch or image, or the wasm back end.");
  }
}

Texture::Texture(const Context& context, TexelFormat format, Extent extent)
    : context_(context), format_(format), extent_(extent) {
  context.enter();
  object_ = GlTexture(context, generate_one(glGenTextures));
  glBindTexture(GL_TEXTURE_2D_ARRAY, id());
  // Even texelFetch reads zeros from a float texture that is set to be filtered.
  glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, info(format).stored, extent.width, extent.height, extent.layers);
  check_allocation(context, bytes());
  ++usage_counts().textures;
  usage_counts().texture_bytes += bytes();
}

Texture::~Texture() {
  --usage_counts().textures;
  usage_counts().texture_bytes -= bytes();
}

void Texture::poison() const {
  if (holds_bytes(format_)) return;
  std::array<float, kLanes> colour{};
  colour.fill(std::numeric_limits<float>::quiet_NaN());
  for (int layer = 0; layer < extent_.layers; ++layer) {
    const GlFramebuffer framebuffer = make_framebuffer(context_, std::array{Attachment{id(), layer}});
    glClearBufferfv(GL_COLOR, 0, colour.data());
  }
}

void upload(const TextureView& view, Bytes values) {
  if (holds_bytes(view.texture->format())) {
    upload_as(GL_UNSIGNED_BYTE, view, view_as<uint8_t>(values));
  } else {
    upload_as(GL_FLOAT, view, view_as<float>(values));
  }
}

GlFramebuffer make_framebuffer(const Context& context, std::span<const Attachment> attachments) {
  GlFramebuffer framebuffer(context, generate_one(glGenFramebuffers));
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer.get());
  std::array<GLenum, kMaxTargets> points{};
  for (size_t i = 0; i < attachments.size(); ++i) {
    points[i] = GL_COLOR_ATTACHMENT0 + i;
    glFramebufferTextureLayer(GL_FRAMEBUFFER, points[i], attachments[i].texture, 0, attachments[i].layer);
  }
  glDrawBuffers(static_cast<GLsizei>(attachments.size()), points.data());
  return framebuffer;
}

}  // namespace convlet::webgl
