// What the WebGL back end reports about its device and its use of it.
#include <emscripten/bind.h>

#include "backend/webgl/webgl_backend.h"

namespace convlet::bindings {
namespace {

emscripten::val webgl_usage() {
  const webgl::Usage usage = webgl::usage();
  emscripten::val counts = emscripten::val::object();
  counts.set("textures", usage.textures);
  counts.set("textureBytes", static_cast<double>(usage.texture_bytes));
  counts.set("shadersCompiled", usage.shaders_compiled);
  counts.set("draws", static_cast<double>(usage.draws));
  return counts;
}

EMSCRIPTEN_BINDINGS(webgl) {
  emscripten::function("webglRenderer", &webgl::renderer);
  emscripten::function("webglUsage", &webgl_usage);
}

}  // namespace
}  // namespace convlet::bindings
