// Issues the GL calls of one render pass.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "backend/webgl/render_plan.h"
#include "backend/webgl/shader_cache.h"

namespace convlet::webgl {

class RenderPassRunner {
 public:
  // The shader must be finished.
  RenderPassRunner(const Context& context, const RenderPass& pass, const Shader& shader);

  // `views` is indexed by storage.
  void run(std::span<const TextureView> views);
  // Call this before a target is freed: a new texture may take over its number, and match an old framebuffer.
  void forget_targets() { framebuffers_.clear(); }

 private:
  using Attachments = std::array<Attachment, kMaxTargets>;

  struct Framebuffer {
    Attachments attachments;
    GlFramebuffer object;
  };

  void bind_sources(std::span<const TextureView> views) const;
  void bind_targets(std::span<const TextureView> views, int layer);
  void draw(int width, int lines) const;

  const Context& context_;
  const RenderPass& pass_;
  GLuint program_;
  GLint scales_;
  GLint masks_;
  GLint target_;
  GLint layer_;
  GLint literals_;
  std::vector<GLint> locations_;  // of the pass's own uniforms
  // One for each layer, and for each combination of the variables' alternating textures. Changing a framebuffer's
  // attachments would make the browser validate it again.
  std::vector<Framebuffer> framebuffers_;
};

}  // namespace convlet::webgl
