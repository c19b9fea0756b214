// The kernels of a plan, and the table of its tensors' addresses. They work in one stretch of memory: the plan's arena,
// then shared scratch, then each thread's own.
#pragma once

#include "backend/simd/kernel.h"
#include "backend/simd/sanitizer_guard.h"
#include "graph/plan.h"

namespace convlet::simd {

class KernelList {
 public:
  struct Call {
    KernelPtr kernel;
    SanitizerGuard guard;
    int node;  // its position in the plan; the first, for a GroupedRun
  };

  KernelList(const Plan& plan, int threads);

  const std::vector<Call>& calls() const { return calls_; }
  Address address(ValueId value) const { return &addresses_[locations_[value].storage]; }
  // For a value that is not in the arena. It holds until the next place().
  void set_address(ValueId value, const float* address) { addresses_[value] = const_cast<float*>(address); }

  // In floats.
  int64_t arena_size() const { return arena_size_; }
  int64_t working_size() const { return arena_size_ + shared_size_ + threads_ * local_size_; }
  // Gives it working_size() floats.
  void place(float* memory);
  float* arena() const { return arena_; }
  Executor executor() const;

 private:
  Operands operands_of(const Graph& graph, const std::vector<ValueId>& inputs,
                       const std::vector<ValueId>& outputs) const;
  void hold_if_constant(const Graph& graph, ValueId value);
  void add_node(const Graph& graph, int position, const std::vector<int>& uses);
  void add_kernel(KernelPtr kernel, const Operands& operands, int position);

  int threads_;
  int64_t arena_size_;
  int64_t shared_size_ = 0;
  int64_t local_size_ = 0;
  float* arena_ = nullptr;
  std::vector<ValueLocation> locations_;
  std::vector<float*> addresses_;  // by value
  std::vector<SharedBytes> constants_;
  std::vector<Call> calls_;
};

KernelPtr make_grouped_kernel(const GroupedRun& run, const Operands& operands, int threads);

}  // namespace convlet::simd
