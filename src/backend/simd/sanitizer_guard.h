// AddressSanitizer sees the workspace as one allocation. In a sanitised build, a guard closes all of it but the tensors
// and scratch of the kernel that is running, so that an access past any of them is reported. Otherwise it is nothing.
#pragma once

#include "backend/simd/kernel.h"
#include "backend/simd/memory.h"

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

namespace convlet::simd {

#if __has_feature(address_sanitizer)

class SanitizerGuard {
 public:
  explicit SanitizerGuard(const Operands& operands) : operands_(operands) {}

  void run(Kernel& kernel, const Executor& executor, const Memory& workspace) const {
    __asan_poison_memory_region(workspace.data(), workspace.size() * sizeof(float));
    for (const auto* tensors : {&operands_.in, &operands_.out}) {
      for (const Operand& tensor : *tensors) {
        if (!tensor.constant)
          __asan_unpoison_memory_region(*tensor.address, ValueType{tensor.shape, tensor.type}.byte_count());
      }
    }
    open(executor.shared, kernel.shared_size);
    for (int thread = 0; thread < executor.threads; ++thread)
      open(executor.locals + thread * executor.local_size, kernel.local_size);
    try {
      kernel.run(executor);
    } catch (...) {
      open(workspace.data(), workspace.size());
      throw;
    }
    open(workspace.data(), workspace.size());
  }

 private:
  static void open(const float* data, int64_t size) { __asan_unpoison_memory_region(data, size * sizeof(float)); }

  Operands operands_;
};

#else

class SanitizerGuard {
 public:
  explicit SanitizerGuard(const Operands& /*operands*/) {}
  void run(Kernel& kernel, const Executor& executor, const Memory& /*workspace*/) const { kernel.run(executor); }
};

#endif

}  // namespace convlet::simd
