// Uniform random numbers: the arithmetic of graph/random.h on four counters at a time.
#include "graph/random.h"

#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

using Words = uint32_t __attribute__((vector_size(16)));

CONVLET_INLINE Words scramble_lanes(Words x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

class RandomKernel final : public Kernel {
 public:
  RandomKernel(const op::Random& op, const Operands& operands)
      : key_(operands.in[0].address),
        output_(operands.out[0].address),
        count_(element_count(op.shape)),
        stream_(op.stream) {}

  void run(const Executor& executor) override {
    const uint32_t key = derive_key(static_cast<uint32_t>(load_integer(*key_, 0, ElementType::Uint32)), stream_);
    executor.ranges(count_, kTaskFloats, [&](int begin, int end, float* /*local*/) {
      float* to = *output_;
      Words index = Words{0, 1, 2, 3} + static_cast<uint32_t>(begin);
      for (int i = begin; i < end; i += 4, index += 4) {
        const auto top = reinterpret_cast<Ints>(scramble_lanes(scramble_lanes(index) ^ key) >> 8);
        store_some(to + i, __builtin_convertvector(top, Vec) * splat(0x1p-24F), end - i);
      }
    });
  }

 private:
  Address key_;
  Address output_;
  int count_;
  uint32_t stream_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::Random& op, const Operands& operands) {
  return std::make_unique<RandomKernel>(op, operands);
}

}  // namespace convlet::simd
