// The WebGL2 back end: fragment shaders over RGBA float textures. docs/webgl-kernels.md describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "backend/backend.h"

namespace convlet::webgl {

// Fails with BACKEND_UNAVAILABLE and the reason. All back ends share one context, which is freed with the last of them.
// Once a context is lost, its back ends fail with CONTEXT_LOST, and the next one made here gets a new context.
std::unique_ptr<Backend> make_backend(const BackendOptions& options);

// The unmasked renderer of the live context, or "" if there is none.
std::string renderer();

struct Usage {
  int textures = 0;  // alive now
  int64_t texture_bytes = 0;
  int shaders_compiled = 0;  // since the engine started
  int64_t draws = 0;
};

Usage usage();

}  // namespace convlet::webgl
