// The Quantize and Lookup casts.
#include "backend/simd/codes.h"

#include <utility>

#include "backend/simd/kernel.h"
#include "graph/quantization.h"

namespace convlet::simd {
namespace {

constexpr int kGroup = 8;

template <class Entry>
CONVLET_INLINE void look_up(Entry* to, const uint8_t* codes, const Entry* table, int count) {
  for (; count >= kGroup; count -= kGroup, to = opaque(to + kGroup), codes = opaque(codes + kGroup)) {
#pragma unroll
    for (int i = 0; i < kGroup; ++i) to[i] = table[codes[i]];
  }
#pragma nounroll
  for (int i = 0; i < count; ++i) to[i] = table[*opaque(codes + i)];
}

#ifdef __wasm_relaxed_simd__
// A row of a table is the 16 entries that one swizzle reads.
constexpr int kRow = sizeof(v128_t);
constexpr int kSwizzledVectors = 4;
constexpr int kSwizzledGroup = kSwizzledVectors * kRow;
// Fewer codes span fewer rows, but finding their span costs more for each.
constexpr int kSwizzledPart = 1024;
constexpr int kHalfTable = kCodeCount / 2;

// For an index from 16 to 127, a relaxed swizzle either always gives 0, or always takes the low four bits, as on x86.
bool swizzle_wraps() {
  const v128_t indices = wasm_v128_load8_splat(opaque(&kRow));
  return wasm_v128_any_true(wasm_i8x16_relaxed_swizzle(indices, indices));
}

// The first entries of the lowest and the highest row that some whole groups of codes reach.
CONVLET_INLINE std::pair<int, int> find_rows(const uint8_t* codes, const uint8_t* end) {
  v128_t most{};
  v128_t least = ~most;
  for (; codes < end; codes = opaque(codes + 2 * kRow)) {
    const v128_t x = wasm_v128_load(codes);
    const v128_t y = wasm_v128_load(codes + kRow);
    most = wasm_u8x16_max(most, wasm_u8x16_max(x, y));
    least = wasm_u8x16_min(least, wasm_u8x16_min(x, y));
  }
  v128_t both = wasm_u8x16_max(wasm_i64x2_shuffle(~least, most, 0, 2), wasm_i64x2_shuffle(~least, most, 1, 3));
  for (const int shift : {32, 16, 8}) both = wasm_u8x16_max(both, wasm_u64x2_shr(both, shift));
  return {(kLargestCode - wasm_u8x16_extract_lane(both, 0)) & -kRow, wasm_u8x16_extract_lane(both, 8) & -kRow};
}

// Looks up whole groups, with a swizzle that wraps. That gives 0 for a negative index, so as the indices fall by 16
// from row to row, each code collects the changes between the rows up to its own. Signed bytes reach half of the table.
[[gnu::noinline]] void swizzle_codes(uint8_t* to, const uint8_t* codes, const uint8_t* table, int count) {
  const uint8_t* const end = codes + count;
  const auto [first, last] = find_rows(codes, end);
  uint8_t changes[kCodeCount];
  v128_t before{};
#pragma nounroll
  for (int row = first; row <= last; row += kRow) {
    if (row == first + kHalfTable) before = v128_t{};
    const v128_t entries = wasm_v128_load(table + row);
    wasm_v128_store(changes + row, entries ^ std::exchange(before, entries));
  }
  const v128_t fall = wasm_v128_load8_splat(opaque(&kRow));
  __builtin_assume(first <= last);
  for (; codes < end; codes = opaque(codes + kSwizzledGroup), to = opaque(to + kSwizzledGroup)) {
    v128_t results[kSwizzledVectors]{};
#pragma nounroll
    for (int start = first; start <= last; start += kHalfTable) {
      v128_t indices[kSwizzledVectors];
      for (int v = 0; v < kSwizzledVectors; ++v) {
        indices[v] = wasm_i8x16_sub(wasm_v128_load(codes + v * kRow), wasm_u8x16_splat(start));
      }
      const uint8_t* row = changes + start;
      const uint8_t* const last_row = changes + std::min(last, start + kHalfTable - kRow);
      do {
        const v128_t change = wasm_v128_load(row);
        for (int v = 0; v < kSwizzledVectors; ++v) {
          results[v] ^= wasm_i8x16_relaxed_swizzle(change, indices[v]);
          indices[v] = wasm_i8x16_sub_sat(indices[v], fall);
        }
        row = opaque(row + kRow);
      } while (row <= last_row);
    }
    for (int v = 0; v < kSwizzledVectors; ++v) wasm_v128_store(to + v * kRow, results[v]);
  }
}
#endif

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
  [[clang::minsize]] CodeKernel(const op::Cast& op, const Operands& operands)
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
#ifdef __wasm_relaxed_simd__
  while (count >= kSwizzledGroup && swizzle_wraps()) {
    const int part = std::min(count & -kSwizzledGroup, kSwizzledPart);
    swizzle_codes(to, codes, table, part);
    to += part;
    codes += part;
    count -= part;
  }
#endif
  look_up(to, codes, table, count);
}

[[clang::minsize]] KernelPtr make_code_kernel(const op::Cast& op, const Operands& operands) {
  return std::make_unique<CodeKernel>(op, operands);
}

}  // namespace convlet::simd
