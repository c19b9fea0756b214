#include "bindings/backends.h"

#include "backend/reference/reference_backend.h"
#include "backend/simd/simd_backend.h"
#include "backend/webgl/webgl_backend.h"
#include "backend/webgpu/webgpu_backend.h"
#include "graph/error.h"

namespace convlet::bindings {

BackendOptions backend_options_from_js(const emscripten::val& options) {
  return {.threads = options["threads"].isNumber() ? options["threads"].as<int>() : 1,
          .half_precision = options["halfPrecision"].isTrue()};
}

std::unique_ptr<Backend> make_backend(std::string_view name, const BackendOptions& options) {
  if (name == "reference") return reference::make_backend();
  if (name == "wasm") return simd::make_backend(options);
  if (name == "webgpu") return webgpu::make_backend(options);
  if (name == "webgl") return webgl::make_backend(options);
  fail("BACKEND_UNAVAILABLE", "There is no back end named ", name, ".");
}

}  // namespace convlet::bindings
