// Brings the codes of a patch into the form that an integer product reads: words less their zero, or bytes.
#pragma once

#include "backend/simd/integer_tiles.h"
#include "backend/simd/patches.h"

namespace convlet::simd {

class IntegerPatchWriter final : public PatchWriter {
 public:
  // Whole vectors are written, and read. What runs over is written again later, or meets weights of 0.
  static constexpr int kSpareBytes = 2 * sizeof(v128_t);

  IntegerPatchWriter(DotForm form, int zero, const uint8_t* input, uint8_t* patch)
      : widens_(!takes_bytes(form)),
        flip_(form == DotForm::SignedQuads ? 0x80 : 0),
        zero_(zero),
        input_(input),
        patch_(patch) {}

  void copy(int to, int from, int count) const override {
    const int whole = count / kVector * kVector;
    convert(to, input_ + from, whole);
    if (whole == count) return;
    uint8_t rest[kVector]{};
    copy_bytes(rest, input_ + from + whole, count - whole);
    convert(to + whole, rest, kVector);
  }

  // Padding stands for 0.
  void pad(int to, int count) const override {
    const int width = widens_ ? 2 : 1;
    const v128_t lanes = wasm_u8x16_splat(widens_ ? 0 : zero_ ^ flip_);
    for (uint8_t *at = patch_ + width * to, *end = at + width * count; at < end; at = opaque(at + kVector)) {
      wasm_v128_store(at, lanes);
    }
  }

 private:
  static constexpr int kVector = sizeof(v128_t);

  [[gnu::noinline]] void convert(int position, const uint8_t* from, int count) const {
    const uint8_t* const end = from + count;
    if (widens_) {
      const v128_t zero = wasm_i16x8_splat(static_cast<int16_t>(zero_));
      for (uint8_t* to = patch_ + 2 * position; from < end; from = opaque(from + 16), to = opaque(to + 32)) {
        wasm_v128_store(to, wasm_i16x8_sub(wasm_u16x8_load8x8(from), zero));
        wasm_v128_store(to + 16, wasm_i16x8_sub(wasm_u16x8_load8x8(from + 8), zero));
      }
    } else {
      const v128_t mask = wasm_u8x16_splat(flip_);
      for (uint8_t* to = patch_ + position; from < end; from = opaque(from + 16), to = opaque(to + 16)) {
        wasm_v128_store(to, wasm_v128_load(from) ^ mask);
      }
    }
  }

  bool widens_;
  int flip_;
  int zero_;
  const uint8_t* input_;
  uint8_t* patch_;
};

}  // namespace convlet::simd
