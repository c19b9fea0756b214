// Conversions between element types. Pixels come through here, so bytes become floats a vector at a time.
#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

class CastKernel final : public Kernel {
 public:
  explicit CastKernel(const Operands& operands)
      : input_(operands.in[0].address),
        output_(operands.out[0].address),
        from_(operands.in[0].type),
        to_(operands.out[0].type),
        count_(element_count(operands.out[0].shape)),
        widens_bytes_(from_ == ElementType::Uint8 && to_ == ElementType::Float) {}

  void run(const Executor& executor) override {
    // Widening bytes is so light that only a long run is worth another thread.
    executor.ranges(count_, widens_bytes_ ? 8 * kTaskFloats : kTaskFloats, [&](int begin, int end, float* /*local*/) {
      for (int i = widens_bytes_ ? widen_bytes(begin, end) : begin; i < end; ++i) convert(i);
    });
  }

 private:
  // Returns the position after the last whole vector.
  int widen_bytes(int i, int end) const {
    const auto* from = reinterpret_cast<const uint8_t*>(*input_);
    for (float* to = *output_; i + 4 <= end; i += 4) {
      const v128_t shorts = wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from + i));
      store(to + i, __builtin_convertvector(wasm_u32x4_extend_low_u16x8(shorts), Vec));
    }
    return i;
  }

  void convert(int i) const {
    if (from_ == ElementType::Float) return store_integer(*output_, i, to_integer((*input_)[i], to_), to_);
    const int64_t value = load_integer(*input_, i, from_);
    if (to_ != ElementType::Float) return store_integer(*output_, i, value, to_);
    // Not through a double, which would round twice.
    (*output_)[i] =
        from_ == ElementType::Uint64 ? static_cast<float>(static_cast<uint64_t>(value)) : static_cast<float>(value);
  }

  Address input_;
  Address output_;
  ElementType from_;
  ElementType to_;
  int count_;
  bool widens_bytes_;
};

}  // namespace

KernelPtr make_kernel(const op::Cast& /*op*/, const Operands& operands) {
  return std::make_unique<CastKernel>(operands);
}

}  // namespace convlet::simd
