// Issues the GL calls of one pass.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "backend/webgl/schedule.h"
#include "backend/webgl/shader_cache.h"

namespace convlet::webgl {

class PassRunner {
 public:
  // The shader must be finished.
  PassRunner(const Context& context, const Pass& pass, const Shader& shader);

  // `images` is indexed by storage.
  void run(std::span<const Image> images);
  // Lets go of the targets. It must come before any is freed, whose number a new texture may then take.
  void forget_targets() { framebuffers_.clear(); }

 private:
  using Attachments = std::array<Attachment, kMaxTargets>;

  struct Framebuffer {
    Attachments attachments;
    GlFramebuffer object;
  };

  void bind_sources(std::span<const Image> images) const;
  void bind_targets(std::span<const Image> images, int layer);
  void draw(int width, int lines) const;

  const Context& context_;
  const Pass& pass_;
  GLuint program_;
  GLint scales_;
  GLint masks_;
  GLint target_;
  GLint layer_;
  GLint literals_;
  std::vector<GLint> locations_;  // of the pass's own uniforms
  // One for each layer, and for each way round that variables have been. Changing a framebuffer's attachments would
  // make the browser validate it again.
  std::vector<Framebuffer> framebuffers_;
};

}  // namespace convlet::webgl
