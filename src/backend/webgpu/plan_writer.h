// Writes a DispatchPlan, one dispatch after another: first its settings and its tensors, and then `dispatch`.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "backend/webgpu/dispatch_plan.h"

namespace convlet::webgpu {

bool is_signed(ElementType type);

class PlanWriter {
 public:
  DispatchPlan plan;
  int node = 0;            // the position of the node that is being lowered
  std::string statements;  // of shaders/include/expression.wgsl

  Tensor add_storage(Storage::Kind kind, ElementType type, int element_size, int count);
  Storage& storage(Tensor tensor) { return plan.storages[tensor.storage]; }

  // `names` are separated by spaces. One in capitals is compiled into the shader. The others are its parameters, and
  // may differ among the dispatches that share a pipeline.
  void set(std::string_view names, std::initializer_list<int> values);
  // Gives `bits` and `is_signed` of an integer type.
  void set_integer_type(ElementType type);

  // A tensor `is_aligned` if the shader reaches it only at multiples of four elements.
  void read(std::string_view name, Tensor tensor, bool is_aligned) { bind(name, tensor, is_aligned, Access::Read); }
  void write(int result, Tensor tensor, bool is_aligned);
  void bind_faults();

  // `cost` is that of one invocation, in multiply-adds.
  void dispatch(const char* shader, int invocations, int cost);

  // Lets working storages that are never alive together share a buffer.
  DispatchPlan finish() &&;

 private:
  enum class Access : uint8_t { Read, Write, Atomic };

  void bind(std::string_view name, Tensor tensor, bool is_aligned, Access access);

  std::string setting_names_;
  std::vector<int> settings_;
  std::string tensor_names_;
  std::vector<int> tensors_;
};

}  // namespace convlet::webgpu
