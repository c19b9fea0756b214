// One back end's way to the executor, which owns the GPUDevice: see src/js/devices/webgpu/workspace.ts.
#pragma once

#include <emscripten/val.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "backend/memory_account.h"
#include "backend/webgpu/dispatch_plan.h"

namespace convlet::webgpu {

using emscripten::val;

class DeviceBuffer {
 public:
  DeviceBuffer(const val& workspace, int bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  int bytes() const { return bytes_; }
  const val& handle() const { return handle_; }
  void write(Bytes values) const;

 private:
  MemoryCharge charge_;
  int bytes_;
  const val& workspace_;
  val handle_;
};

class Workspace {
 public:
  // On the executor that src/js/devices/webgpu.ts has opened.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const val& handle() const { return handle_; }
  const DeviceTraits& device() const { return device_; }
  // WebGPU's errors arrive late, and the executor keeps the first. This fails with it.
  void require_working() const;

  // The programs of a back end share its working buffers. This makes those at least as large as `bytes`.
  void reserve(const std::vector<int>& bytes);
  const DeviceBuffer& working(int index) const { return *working_[index]; }
  // Changes whenever a working buffer is replaced or freed.
  int generation() const { return generation_; }
  int64_t working_bytes() const;
  void release();

 private:
  val handle_;
  DeviceTraits device_;
  std::vector<std::unique_ptr<DeviceBuffer>> working_;
  int generation_ = 0;
};

}  // namespace convlet::webgpu
