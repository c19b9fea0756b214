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

emscripten::val device_limits(const webgl::DeviceHandle& device) {
  emscripten::val limits = emscripten::val::object();
  limits.set("textureSize", device.limits().texture_size);
  limits.set("arrayLayers", device.limits().layers);
  limits.set("renderTargets", device.limits().targets);
  return limits;
}

EMSCRIPTEN_BINDINGS(webgl) {
  emscripten::class_<webgl::DeviceHandle>("WebglDevice")
      .constructor<bool>()
      .function("isCurrent", &webgl::DeviceHandle::is_current)
      .function("abandon", &webgl::DeviceHandle::abandon)
      .function("limits", &device_limits);
  emscripten::function("webglRenderer", &webgl::renderer);
  emscripten::function("webglUsage", &webgl_usage);
}

}  // namespace
}  // namespace convlet::bindings
