// An owned run of floats that starts on a cache line.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "backend/memory_account.h"

namespace convlet::simd {

class Memory {
 public:
  Memory() = default;
  // Not initialised. Fails with OUT_OF_MEMORY.
  explicit Memory(int64_t size);

  float* data() const { return data_.get(); }
  int64_t size() const { return data_ ? size_ : 0; }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };

  MemoryCharge charge_;
  std::unique_ptr<float, Free> data_;
  int64_t size_ = 0;
};

}  // namespace convlet::simd
