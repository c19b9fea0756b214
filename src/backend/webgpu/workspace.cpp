#include "backend/webgpu/workspace.h"

#include <string>

#include "graph/error.h"

namespace convlet::webgpu {

DeviceBuffer::DeviceBuffer(const val& workspace, int bytes)
    : charge_(bytes), bytes_(bytes), workspace_(workspace), handle_(workspace.call<val>("createBuffer", bytes)) {}

DeviceBuffer::~DeviceBuffer() { workspace_.call<void>("destroyBuffer", handle_); }

void DeviceBuffer::write(Bytes values) const {
  const auto* data = reinterpret_cast<const uint8_t*>(values.data());
  workspace_.call<void>("write", handle_, val(emscripten::typed_memory_view(values.size(), data)));
}

Workspace::Workspace() {
  const val executor = val::module_property("webgpuExecutor");
  if (executor.isUndefined()) fail("BACKEND_UNAVAILABLE", "WebGPU has not been opened.");
  const auto trait = [&](const char* name) { return executor["traits"][name].as<int>(); };
  device_ = {trait("bindingBytes"), trait("storageBuffers"), trait("invocations"),
             static_cast<Tiling>(trait("tiling"))};
  handle_ = executor.call<val>("openWorkspace");
}

Workspace::~Workspace() {
  working_.clear();
  handle_.call<void>("close");
}

void Workspace::require_working() const {
  const val failure = handle_["failure"];
  if (!failure.isUndefined()) fail(failure["code"].as<std::string>().c_str(), failure["message"].as<std::string>());
}

void Workspace::reserve(const std::vector<int>& bytes) {
  if (working_.size() < bytes.size()) working_.resize(bytes.size());
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (working_[i] && working_[i]->bytes() >= bytes[i]) continue;
    if (working_[i]) ++generation_;
    working_[i] = nullptr;
    working_[i] = std::make_unique<DeviceBuffer>(handle_, bytes[i]);
  }
}

int64_t Workspace::working_bytes() const {
  int64_t bytes = 0;
  for (const auto& buffer : working_) bytes += buffer ? buffer->bytes() : 0;
  return bytes;
}

void Workspace::release() {
  working_.clear();
  ++generation_;
  handle_.call<void>("releaseStaging");
}

}  // namespace convlet::webgpu
