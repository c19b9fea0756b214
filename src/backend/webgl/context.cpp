#include "backend/webgl/context.h"

#include <emscripten/em_js.h>

#include <bit>

#include "graph/error.h"

// clang-format off
EM_JS_DEPS(convlet_webgl, "$specialHTMLTargets,$GL");

// Offers Emscripten a new canvas under the name "!convlet". False if there is no canvas of that kind here.
EM_JS(bool, convlet_offer_canvas, (bool offscreen), {
    if (offscreen ? !globalThis.OffscreenCanvas : !globalThis.document) return false;
    const canvas = offscreen ? new OffscreenCanvas(1, 1) : document.createElement('canvas');
    canvas.width = canvas.height = 1;
    specialHTMLTargets['!convlet'] = canvas;
    return true;
});

EM_JS(void, convlet_withdraw_canvas, (), { delete specialHTMLTargets['!convlet']; });

// Emscripten numbers all kinds of object from one counter, and pads each kind's table up to it, so every fence and
// texture would lengthen them all for good. Here a deleted object's number is given out again.
EM_JS(void, convlet_reuse_object_numbers, (), {
    GL.getNewId = (table) => {
        const free = table.indexOf(null, 1);
        return free > 0 ? free : Math.max(table.length, 1);
    };
});

// In place of glGetIntegerv, whose script is 1 KB of the download. It gives 0 if the context is lost.
EM_JS(int, convlet_integer_parameter, (GLenum name), { return GLctx.getParameter(name); });

EM_JS(bool, convlet_in_node, (), { return !!globalThis.process?.versions?.node; });

// Browsers keep about 16 contexts and then drop the oldest, which may be the application's own. Losing ours on purpose
// frees its place at once, and not at some later garbage collection.
EM_JS(void, convlet_give_up_context, (), { GLctx.getExtension('WEBGL_lose_context')?.loseContext(); });
// clang-format on

namespace convlet::webgl {
namespace {

constexpr GLenum kUnmaskedRenderer = 0x9246;
constexpr int kFloatMantissaBits = 23;

[[noreturn]] void unavailable(const char* reason) {
  fail("BACKEND_UNAVAILABLE", "WebGL cannot be used: ", reason, ". Use the wasm back end.");
}

// Safari before 17 has an OffscreenCanvas without WebGL, so a DOM canvas is tried after it.
EMSCRIPTEN_WEBGL_CONTEXT_HANDLE create_context(bool low_power) {
  EmscriptenWebGLContextAttributes attributes;
  emscripten_webgl_init_context_attributes(&attributes);
  attributes.majorVersion = 2;
  attributes.depth = false;
  attributes.antialias = false;
  attributes.enableExtensionsByDefault = false;
  attributes.powerPreference =
      low_power ? EM_WEBGL_POWER_PREFERENCE_LOW_POWER : EM_WEBGL_POWER_PREFERENCE_HIGH_PERFORMANCE;
  convlet_reuse_object_numbers();
  bool has_canvas = false;
  for (const bool offscreen : {true, false}) {
    if (!convlet_offer_canvas(offscreen)) continue;
    has_canvas = true;
    const EMSCRIPTEN_WEBGL_CONTEXT_HANDLE id = emscripten_webgl_create_context("!convlet", &attributes);
    convlet_withdraw_canvas();
    if (id != 0) return id;
  }
  if (has_canvas) unavailable("this browser has no WebGL2, or has turned it off");
  unavailable(convlet_in_node() ? "Node has no WebGL2" : "there is no canvas here, since OffscreenCanvas is missing");
}

}  // namespace

Context::Handle::~Handle() {
  if (id == 0) return;
  emscripten_webgl_make_context_current(id);
  convlet_give_up_context();
  emscripten_webgl_make_context_current(0);
  emscripten_webgl_destroy_context(id);
}

Context::Context(bool low_power) {
  handle_.id = create_context(low_power);
  make_current();
  if (lost()) unavailable("the context was lost as soon as it was made");
  const auto enable = [&](const char* name) { return emscripten_webgl_enable_extension(handle_.id, name); };
  limits_.targets = enable("EXT_color_buffer_float") ? count_float_targets() : 0;
  if (limits_.targets == 0) unavailable("this device cannot render to float32 textures");

  GLint range[2] = {};
  GLint precision = 0;
  glGetShaderPrecisionFormat(GL_FRAGMENT_SHADER, GL_HIGH_FLOAT, range, &precision);
  if (precision < kFloatMantissaBits) unavailable("this device's shaders do not compute in float32");

  limits_.texture_size = std::bit_floor<unsigned>(convlet_integer_parameter(GL_MAX_TEXTURE_SIZE));
  limits_.layers = convlet_integer_parameter(GL_MAX_ARRAY_TEXTURE_LAYERS);
  compiles_in_parallel_ = enable("KHR_parallel_shader_compile");
  const GLenum name = enable("WEBGL_debug_renderer_info") ? kUnmaskedRenderer : GL_RENDERER;
  // glGetString would answer from a cache that outlives the context.
  const std::unique_ptr<char, decltype(&free)> renderer(emscripten_webgl_get_parameter_utf8(name), free);
  if (renderer) renderer_ = renderer.get();

  glDisable(GL_DITHER);
  glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
}

// Apple's mobile GPUs cap the bits that a fragment writes, whatever MAX_DRAW_BUFFERS says, so this tries each count.
int Context::count_float_targets() const {
  const GlTexture texture(*this, generate_one(glGenTextures));
  glBindTexture(GL_TEXTURE_2D_ARRAY, texture.get());
  glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_RGBA32F, 1, 1, kMaxTargets);
  const GlFramebuffer framebuffer(*this, generate_one(glGenFramebuffers));
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer.get());
  const int most = std::min(kMaxTargets, convlet_integer_parameter(GL_MAX_DRAW_BUFFERS));
  int count = 0;
  for (; count < most; ++count) {
    glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + count, texture.get(), 0, count);
    if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) break;
  }
  return std::bit_floor<unsigned>(count);
}

void Context::make_current() const noexcept {
  if (emscripten_webgl_get_current_context() != handle_.id) emscripten_webgl_make_context_current(handle_.id);
}

void Context::enter() const {
  if (lost()) fail_context_lost();
  make_current();
}

bool Context::lost() const { return emscripten_is_webgl_context_lost(handle_.id); }

void fail_context_lost() { fail("CONTEXT_LOST", "The WebGL context was lost, and all that was on the GPU with it."); }

Usage& usage_counts() {
  static Usage counts;
  return counts;
}

}  // namespace convlet::webgl
