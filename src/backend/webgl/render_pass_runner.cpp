#include "backend/webgl/render_pass_runner.h"

#include <bit>
#include <cmath>

namespace convlet::webgl {
namespace {

// Windows resets a GPU that is busy for 2 s. At a slow GPU's billion fetches a second, a draw takes under 70 ms.
constexpr int64_t kMaxFetchesInDraw = 1 << 26;

}  // namespace

RenderPassRunner::RenderPassRunner(const Context& context, const RenderPass& pass, const Shader& shader)
    : context_(context),
      pass_(pass),
      program_(shader.id()),
      scales_(shader.location("scales")),
      masks_(shader.location("masks")),
      target_(shader.location("target")),
      layer_(shader.location("layer")),
      literals_(shader.location("literals")) {
  for (const Uniform& uniform : pass.uniforms) locations_.push_back(shader.location(uniform.name));
}

void RenderPassRunner::run(std::span<const TextureView> views) {
  glUseProgram(program_);
  bind_sources(views);
  for (size_t i = 0; i < locations_.size(); ++i) {
    const std::vector<int>& values = pass_.uniforms[i].values;
    if (locations_[i] >= 0) glUniform4iv(locations_[i], values.size() / kLanes, values.data());
  }
  if (literals_ >= 0) glUniform4fv(literals_, pass_.literals.size() / kLanes, pass_.literals.data());

  const Matrix matrix = pass_.targets[0].matrix;
  const TextureLayout& layout = views[pass_.targets[0].storage].layout;
  glUniform4i(target_, layout.width(), layout.planes, matrix.slices(), matrix.channels);
  for (int page = 0; page < layout.pages(matrix); ++page) {
    for (int plane = 0; plane < (pass_.tiled ? 1 : layout.planes); ++plane) {
      bind_targets(views, page * layout.planes + plane);
      glUniform4i(layer_, page << layout.page_bits, plane, 0, 0);
      draw(layout.width(), layout.lines(matrix, page));
    }
  }
}

void RenderPassRunner::bind_sources(std::span<const TextureView> views) const {
  std::array<std::array<GLfloat, kLanes>, kMaxSources> scales;
  std::array<std::array<GLint, kLanes>, kMaxSources> masks;
  const int count = static_cast<int>(pass_.sources.size());
  for (int i = 0; i < count; ++i) {
    const TextureView& view = views[pass_.sources[i].storage];
    const auto [planes, line_bits, page_bits] = view.layout;
    scales[i] = {std::ldexp(1.0F, -line_bits), static_cast<float>(std::countr_zero<unsigned>(planes)),
                 std::ldexp(static_cast<float>(planes), -page_bits), 0};
    masks[i] = {(1 << line_bits) - 1, planes - 1, (1 << page_bits) - 1, pass_.sources[i].matrix.slices()};
    glActiveTexture(GL_TEXTURE0 + i);
    glBindTexture(GL_TEXTURE_2D_ARRAY, view.texture->id());
  }
  if (scales_ >= 0) glUniform4fv(scales_, count, scales[0].data());
  if (masks_ >= 0) glUniform4iv(masks_, count, masks[0].data());
}

void RenderPassRunner::bind_targets(std::span<const TextureView> views, int layer) {
  Attachments attachments{};
  size_t count = 0;
  for (const StoredTensor& target : pass_.targets) {
    const TextureView& view = views[target.storage];
    for (int plane = 0; plane < (pass_.tiled ? view.layout.planes : 1); ++plane) {
      attachments[count++] = {view.texture->id(), layer + plane};
    }
  }
  for (const Framebuffer& known : framebuffers_) {
    if (known.attachments == attachments) {
      glBindFramebuffer(GL_FRAMEBUFFER, known.object.get());
      return;
    }
  }
  framebuffers_.push_back({attachments, make_framebuffer(context_, std::span(attachments).first(count))});
}

// In bands of an even number of lines, since fragments are shaded in squares of four.
void RenderPassRunner::draw(int width, int lines) const {
  const int band = 2 * std::max<int64_t>(kMaxFetchesInDraw / (2 * width * pass_.fetches), 1);
  for (int line = 0; line < lines; line += band) {
    glViewport(0, line, width, std::min(band, lines - line));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    ++usage_counts().draws;
    // Windows's watchdog times all that is submitted together, so each band is flushed.
    if (band < lines) glFlush();
  }
}

}  // namespace convlet::webgl
