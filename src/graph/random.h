// Counter-based random numbers: a pure function of (seed, stream, index), so that every back end, thread count and
// resumed run draws the same ones. The shader for op::Random repeats this arithmetic.
#pragma once

#include <cstdint>

namespace convlet {

// A bijection with good avalanche; the multipliers are those of Chris Wellons's "lowbias32".
constexpr uint32_t scramble(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

// The key of a numbered stream under a seed or under another key.
constexpr uint32_t derive_key(uint32_t key, uint32_t stream) { return scramble(scramble(key + 0x9e3779b9U) + stream); }

constexpr uint32_t random_bits(uint32_t key, uint32_t index) { return scramble(scramble(index) ^ key); }

// Uniform in [0, 1), with 24 bits, so exact in a float.
constexpr float random_unit(uint32_t key, uint32_t index) {
  return static_cast<float>(random_bits(key, index) >> 8) * 0x1p-24F;
}

}  // namespace convlet
