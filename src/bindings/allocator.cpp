// Replaces operator new, so that every heap block is charged to the current MemoryAccount. AddressSanitizer needs its
// own operator new, so a sanitised build counts only explicit charges.
#include <cstdlib>
#include <memory>
#include <new>

#include "backend/memory_account.h"

#if !__has_feature(address_sanitizer)

namespace {

// It lies just before the address that operator new returns.
struct BlockHeader {
  convlet::MemoryCharge charge;
  void* allocation = nullptr;
};

// Kernels read weights where a std::vector holds them, so all but small blocks start on a cache line. memalign would
// not do: it asks for more than it keeps, so it cannot put a tensor into the gap that one of the same size has left.
constexpr size_t kCacheLine = 64;
constexpr size_t kSmallestAlignedBlock = 256;

// malloc takes the smallest gap that fits. Without a gap of their own, small blocks would settle in the one that a
// freed tensor has left, and the next tensor of that size would no longer fit there. Unused, this one is not resident.
[[gnu::constructor]] void leave_gap_for_small_blocks() {
  void* volatile gap = std::malloc(8 << 20);
  [[maybe_unused]] static void* volatile end_of_gap = std::malloc(4096);
  std::free(gap);
}

}  // namespace

void* operator new(size_t size) {
  const size_t alignment = size >= kSmallestAlignedBlock ? kCacheLine : 1;
  const size_t total = sizeof(BlockHeader) + alignment - 1 + size;
  if (total < size) throw std::bad_alloc();
  convlet::MemoryCharge charge(total);
  void* allocation = std::malloc(total);
  if (allocation == nullptr) throw std::bad_alloc();
  std::byte* block = static_cast<std::byte*>(allocation) + sizeof(BlockHeader);
  block += -reinterpret_cast<uintptr_t>(block) & (alignment - 1);
  new (block - sizeof(BlockHeader)) BlockHeader{std::move(charge), allocation};
  return block;
}

void operator delete(void* block) noexcept {
  if (block == nullptr) return;
  BlockHeader* header = static_cast<BlockHeader*>(block) - 1;
  void* allocation = header->allocation;
  std::destroy_at(header);
  std::free(allocation);
}

void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }

#endif
