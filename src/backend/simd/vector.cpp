#include "backend/simd/vector.h"

#include <algorithm>

namespace convlet::simd {

bool has_relaxed_simd() {
#ifdef __wasm_relaxed_simd__
  return true;
#else
  return false;
#endif
}

void copy_floats(float* to, const float* from, int count) {
  for (; count >= 16; count -= 16, to = opaque(to + 16), from = opaque(from + 16)) {
#pragma unroll
    for (int i = 0; i < 16; i += 4) store(to + i, load(from + i));
  }
  for (; count > 0; count -= 4, to += 4, from += 4) store_some(to, load_some(from, count), count);
}

void copy_bytes(void* to, const void* from, size_t count) {
  if (count >= sizeof(Vec)) {
    // Whole vectors only, which need no alignment. The last one may overlap the one before it.
    const size_t last = count - sizeof(Vec);
    copy_floats(static_cast<float*>(to), static_cast<const float*>(from), static_cast<int>(count / sizeof(Vec) * 4));
    wasm_v128_store(static_cast<std::byte*>(to) + last, wasm_v128_load(static_cast<const std::byte*>(from) + last));
    return;
  }
#pragma nounroll
  for (size_t i = 0; i < count; ++i) *opaque(static_cast<std::byte*>(to) + i) = static_cast<const std::byte*>(from)[i];
}

void fill_floats(float* to, float value, int count) {
  const Vec lanes = splat(value);
  for (; count >= 16; count -= 16, to = opaque(to + 16)) {
#pragma unroll
    for (int i = 0; i < 16; i += 4) store(to + i, lanes);
  }
  for (; count > 0; count -= 4, to += 4) store_some(to, lanes, count);
}

bool are_finite(const float* from, int count) {
  Ints found{};
  for (; count > 0; count -= 4, from += 4) found |= ~(magnitude(load_some(from, count)) < splat(kInfinity));
  return !wasm_v128_any_true(found);
}

void add_floats(float* to, const float* from, int count) {
  for (; count >= 16; count -= 16, to = opaque(to + 16), from = opaque(from + 16)) {
#pragma unroll
    for (int i = 0; i < 16; i += 4) store(to + i, load(to + i) + load(from + i));
  }
  for (; count > 0; count -= 4, to += 4, from += 4)
    store_some(to, load_some(to, count) + load_some(from, count), count);
}

void transpose_floats(float* to, int to_step, const float* from, int from_step, int rows, int columns) {
  // Whole vectors are stored where their extra lanes fall on floats that are written later, as with an image's colours.
  const int spilling = to_step == rows && rows < 4 ? columns - 3 : 0;
  for (int row = 0; row < rows; row += 4) {
    const int height = rows - row;
    // Past the last row, that row is read again and not stored.
    const float* from0 = from + row * from_step;
    const float* from1 = from0 + std::min(1, height - 1) * from_step;
    const float* from2 = from0 + std::min(2, height - 1) * from_step;
    const float* from3 = from0 + std::min(3, height - 1) * from_step;
    int column = 0;
    for (float* line = to + row; column + 4 <= (height >= 4 ? columns : spilling); column += 4) {
      Vec lanes[4] = {load(from0 + column), load(from1 + column), load(from2 + column), load(from3 + column)};
      transpose(lanes[0], lanes[1], lanes[2], lanes[3]);
#pragma unroll
      for (int i = 0; i < 4; ++i, line = opaque(line + to_step)) store(line, lanes[i]);
    }
    for (; column < columns; column += 4) {
      const int width = columns - column;
      Vec a = load_some(from0 + column, width);
      Vec b = load_some(from1 + column, width);
      Vec c = load_some(from2 + column, width);
      Vec d = load_some(from3 + column, width);
      transpose(a, b, c, d);
      float* corner = to + column * to_step + row;
      store_some(corner, a, height);
      if (width > 1) store_some(corner + to_step, b, height);
      if (width > 2) store_some(corner + 2 * to_step, c, height);
      if (width > 3) store_some(corner + 3 * to_step, d, height);
    }
  }
}

}  // namespace convlet::simd
