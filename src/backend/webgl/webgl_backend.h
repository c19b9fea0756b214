// The WebGL2 back end: fragment shaders over RGBA float textures. docs/webgl-kernels.md describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "backend/backend.h"
#include "backend/webgl/layout.h"

namespace convlet::webgl {

// Fails with BACKEND_UNAVAILABLE and the reason. All back ends share one context, which is freed with the last of them.
// Once a context is lost, its back ends fail with CONTEXT_LOST, and the next one made here gets a new context.
std::unique_ptr<Backend> make_backend(const BackendOptions& options);

struct Device;

// Keeps the shared context, and the shaders compiled in it, alive between back ends.
class DeviceHandle {
 public:
  // Fails as make_backend does. `low_power` picks the GPU only if there is no live context yet.
  explicit DeviceHandle(bool low_power);

  // Whether a back end made now would use this context.
  bool is_current() const;
  // Makes later back ends use a new context. A crashed GPU shows in a read-back before its context counts as lost.
  void abandon();
  const Limits& limits() const;

 private:
  std::shared_ptr<Device> device_;
};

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
