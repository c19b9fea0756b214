// The back end on compute shaders. It plans here, and runs on the executor that src/js/devices/webgpu.ts has opened.
#pragma once

#include <memory>

#include "backend/backend.h"

namespace convlet::webgpu {

std::unique_ptr<Backend> make_backend(const BackendOptions& options);

}  // namespace convlet::webgpu
