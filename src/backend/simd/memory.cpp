#include "backend/simd/memory.h"

#include "graph/error.h"

namespace convlet::simd {

Memory::Memory(int64_t size) : size_(size) {
  if (size == 0) return;
  constexpr int64_t kAddressable = (int64_t{1} << 32) - (1 << 20);
  const int64_t bytes = size * static_cast<int64_t>(sizeof(float));
  if (bytes <= kAddressable) charge_ = MemoryCharge(bytes);
  void* data = nullptr;
  if (bytes > kAddressable || posix_memalign(&data, 64, static_cast<size_t>(bytes)) != 0) {
    fail("OUT_OF_MEMORY", "WebAssembly could not get ", (bytes >> 20) + 1,
         " MiB more memory. Use a smaller batch or image, or dispose of models that are no longer needed.");
  }
  data_.reset(static_cast<float*>(data));
}

}  // namespace convlet::simd
