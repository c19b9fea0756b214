// A plan as compute dispatches on buffers: what src/js/devices/webgpu executes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/plan.h"

namespace convlet::webgpu {

// How shaders/product.wgsl takes a large product. All give the same bits.
enum class Tiling : uint8_t {
  Narrow,  // 8 x 4 results for each invocation
  Wide,    // 8 x 8
  Shared,  // 8 x 8, from operands that the workgroup has fetched together
};

struct DeviceTraits {
  int binding_bytes = 0;
  int storage_buffers = 0;  // that one shader may bind
  int invocations = 0;      // that it takes to keep the device busy
  Tiling tiling = Tiling::Narrow;
};

// The memory of one tensor. A dispatch may not read and write one buffer through two bindings, so tensors that are
// alive together have buffers of their own, and not offsets in an arena.
struct Storage {
  enum class Kind : uint8_t { Working, Constant, Variable };

  Kind kind = Kind::Working;
  // Bytes. Shaders write integers as whole words; the host's narrow ones stay packed. A float has 2 in half precision.
  int element_size = sizeof(float);
  int count = 0;
  int index = 0;  // of the variable, or of the working buffer
  SharedBytes values;
  // The dispatches during which it is alive.
  int first = 0;
  int last = 0;
};

// With room for the last quad to be whole.
inline int64_t padded_bytes(int64_t count, int element_size) { return (count + 3) / 4 * 4 * element_size; }

// How a storage's elements are to be read. Floats may be stored as bytes.
struct Tensor {
  int storage = -1;
  ElementType type = ElementType::Float;
};

// The size of the record of shaders/include/faults.wgsl.
inline constexpr int kFaultWords = 6;

struct DispatchPlan {
  std::vector<Storage> storages;
  std::vector<int> working_bytes;  // for each working buffer, largest first
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  int faults = -1;  // the storage of that record, if a dispatch may report one
  int dispatch_count = 0;
  std::string dispatches;  // a line of JSON for each: see src/js/devices/webgpu/plan.ts
};

bool can_lower(const Graph& graph, const Node& node, const DeviceTraits& device);

// Every node must be one that can be lowered.
DispatchPlan lower(const Plan& plan, const DeviceTraits& device, bool half_precision);

}  // namespace convlet::webgpu
