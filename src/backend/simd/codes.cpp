// The Quantize and Lookup casts.
#include "backend/simd/codes.h"

#include "backend/simd/kernel.h"
#include "graph/quantization.h"

namespace convlet::simd {
namespace {

constexpr int kGroup = 8;

// Sixteen swizzles would look up a vector of bytes, but take longer than sixteen loads.
template <class Entry>
CONVLET_INLINE void look_up(Entry* to, const uint8_t* codes, const Entry* table, int count) {
  for (; count >= kGroup; count -= kGroup, to = opaque(to + kGroup), codes = opaque(codes + kGroup)) {
#pragma unroll
    for (int i = 0; i < kGroup; ++i) to[i] = table[codes[i]];
  }
#pragma nounroll
  for (int i = 0; i < count; ++i) to[i] = table[*opaque(codes + i)];
}

[[gnu::noinline]] void look_up_floats(float* to, const uint8_t* codes, const float* table, int count) {
  look_up(to, codes, table, count);
}

// (code - zero) * scale, for whole vectors of codes.
[[gnu::noinline]] void dequantize_vectors(float* to, const uint8_t* codes, int count, int zero, float scale) {
  const v128_t shift = wasm_i16x8_splat(static_cast<int16_t>(zero));
  const Vec factor = splat(scale);
  for (; count > 0; count -= kGroup, to = opaque(to + kGroup), codes += kGroup) {
    const v128_t words = wasm_i16x8_sub(wasm_u16x8_load8x8(codes), shift);
    store(to, __builtin_convertvector(wasm_i32x4_extend_low_i16x8(words), Vec) * factor);
    store(to + 4, __builtin_convertvector(wasm_i32x4_extend_high_i16x8(words), Vec) * factor);
  }
}

// Writes groups of 8 codes.
[[gnu::noinline]] void quantize_groups(uint8_t* to, const float* from, int groups, float scale, float zero) {
  const Vec divisor = splat(scale);
  const Vec low = splat(-zero);
  const Vec rounder = constant<kRounder>();
  const Ints origin = bits(rounder) - code_of(0, zero);
  // With `low` first, a NaN gives that. Narrowing saturates what is too large.
  const auto code = [&](Vec x) { return bits(greater(low, x / divisor) + rounder) - origin; };
  for (; groups > 0; --groups, from = opaque(from + kGroup), to += kGroup) {
    const v128_t words = wasm_i16x8_narrow_i32x4(code(load(from)), code(load(from + 4)));
    wasm_v128_store64_lane(to, wasm_u8x16_narrow_i16x8(words, words), 0);
  }
}

class CodeKernel final : public Kernel {
 public:
  CodeKernel(const op::Cast& op, const Operands& operands)
      : input_(operands.in[0].address),
        scale_or_table_(operands.in[1].address),
        zero_(op.conversion == op::Cast::Conversion::Quantize ? operands.in[2].address : nullptr),
        output_(operands.out[0].address),
        width_(element_size(op.type)),
        count_(element_count(operands.out[0].shape)) {
    if (op.type == ElementType::Float) find_line(operands.in[1].constant);
  }

  void run(const Executor& executor) override {
    executor.ranges(count_, 2 * kTaskFloats, [&](int begin, int end, float* /*local*/) {
      uint8_t* to = reinterpret_cast<uint8_t*>(*output_) + begin * width_;
      const uint8_t* codes = reinterpret_cast<const uint8_t*>(*input_) + begin;
      if (zero_) {
        quantize(to, *input_ + begin, end - begin);
      } else if (width_ == 1) {
        look_up_codes(to, codes, reinterpret_cast<const uint8_t*>(*scale_or_table_), end - begin);
      } else {
        const int whole = line_zero_ < 0 ? 0 : (end - begin) / kGroup * kGroup;
        dequantize_vectors(*output_ + begin, codes, whole, line_zero_, line_scale_);
        look_up_floats(*output_ + begin + whole, codes + whole, *scale_or_table_, end - begin - whole);
      }
    });
  }

 private:
  // Most tables of floats only dequantise, and that is faster to compute than to look up.
  [[clang::minsize]] void find_line(const float* table) {
    int zero = 0;
    while (zero < kLargestCode && table[zero] != 0) ++zero;
    line_scale_ = zero > 0 ? -table[zero - 1] : table[1];
    for (int code = 0; code < kCodeCount; ++code) {
      if (table[code] != static_cast<float>(code - zero) * line_scale_) return;
    }
    line_zero_ = zero;
  }

  void quantize(uint8_t* to, const float* from, int count) const {
    const int whole = count / kGroup * kGroup;
    quantize_groups(to, from, count / kGroup, **scale_or_table_, **zero_);
    float rest[kGroup]{};
    uint8_t codes[kGroup];
    copy_floats(rest, from + whole, count - whole);
    quantize_groups(codes, rest, 1, **scale_or_table_, **zero_);
    copy_bytes(to + whole, codes, count - whole);
  }

  Address input_;
  Address scale_or_table_;
  Address zero_;  // null for a Lookup
  Address output_;
  int width_;  // of a result, in bytes
  int count_;
  int line_zero_ = -1;  // -1 unless the table is (code - line_zero_) * line_scale_
  float line_scale_ = 0;
};

}  // namespace

[[gnu::noinline]] void look_up_codes(uint8_t* to, const uint8_t* codes, const uint8_t* table, int count) {
  look_up(to, codes, table, count);
}

KernelPtr make_code_kernel(const op::Cast& op, const Operands& operands) {
  return std::make_unique<CodeKernel>(op, operands);
}

}  // namespace convlet::simd
