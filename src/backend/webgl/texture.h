// Array textures, the tensors in them, and framebuffers over their layers.
#pragma once

#include <span>

#include "backend/memory_account.h"
#include "backend/webgl/context.h"
#include "backend/webgl/layout.h"
#include "graph/element_type.h"

namespace convlet::webgl {

// The byte formats have one to four lanes, so that images upload as they are.
enum class TexelFormat : uint8_t { Float, Half, Bytes1, Bytes2, Bytes3, Bytes4 };

TexelFormat byte_format(int channels);
inline bool holds_bytes(TexelFormat format) { return format >= TexelFormat::Bytes1; }
int texel_bytes(TexelFormat format);

// Fails with OUT_OF_MEMORY if a GL allocation has failed since the last call. It waits for the device: keep it out of
// steps.
void check_allocation(const Context& context, int64_t bytes);

class Texture {
 public:
  // Fails with OUT_OF_MEMORY.
  Texture(const Context& context, TexelFormat format, Extent extent);
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture();

  const Context& context() const { return context_; }
  GLuint id() const { return object_.get(); }
  TexelFormat format() const { return format_; }
  Extent extent() const { return extent_; }
  int64_t bytes() const { return extent_.texels() * texel_bytes(format_); }

  // Sets every lane to NaN, if the format has one.
  void poison() const;

 private:
  const Context& context_;
  GlTexture object_;
  TexelFormat format_;
  Extent extent_;
  MemoryCharge charge_{bytes()};
};

// A tensor's place on the device.
struct TextureView {
  const Texture* texture = nullptr;
  TextureLayout layout;
  Matrix matrix;
};

// The values are row-major, and of the texture's own type: bytes or floats.
void upload(const TextureView& view, Bytes values);

struct Attachment {
  GLuint texture = 0;
  int layer = 0;

  bool operator==(const Attachment&) const = default;
};

// Also binds it. The textures must be of one size, and their memory is not freed while it lives.
GlFramebuffer make_framebuffer(const Context& context, std::span<const Attachment> attachments);

}  // namespace convlet::webgl
