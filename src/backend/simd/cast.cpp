// Conversions between element types. Pixels and masks come through here, so those between floats and single bytes go
// a vector at a time.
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
        widens_bytes_((from_ == ElementType::Uint8 || from_ == ElementType::Bool) && to_ == ElementType::Float),
        narrows_floats_(from_ == ElementType::Float && element_size(to_) == 1) {}

  void run(const Executor& executor) override {
    // Widening bytes is so light that only a long run is worth another thread.
    executor.ranges(count_, widens_bytes_ ? 8 * kTaskFloats : kTaskFloats, [&](int begin, int end, float* /*local*/) {
      if (widens_bytes_) begin = widen_bytes(begin, end);
      if (narrows_floats_) begin = narrow_floats(begin, end);
      for (int i = begin; i < end; ++i) convert(i);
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

  // Converts whole vectors, and returns where it stopped: at the remainder, or at the first vector with a float that an
  // int32 cannot hold. A float that is cast to Bool is already 0 or 1.
  int narrow_floats(int i, int end) const {
    auto* to = reinterpret_cast<uint8_t*>(*output_);
    for (const float* from = *input_; i + 4 <= end; i += 4) {
      const v128_t floats = bits(load(from + i));
      if (!wasm_i32x4_all_true(wasm_f32x4_lt(wasm_f32x4_abs(floats), bits(constant<1U << 31>())))) break;
      const v128_t whole = wasm_i32x4_trunc_sat_f32x4(floats);
      wasm_v128_store32_lane(to + i, wasm_i8x16_shuffle(whole, whole, 0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
                             0);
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
  bool narrows_floats_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::Cast& op, const Operands& operands) {
  if (op.conversion != op::Cast::Conversion::Plain) return make_code_kernel(op, operands);
  return std::make_unique<CastKernel>(operands);
}

}  // namespace convlet::simd
