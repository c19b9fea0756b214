#include "backend/simd/loops.h"

#include <algorithm>
#include <cmath>

#include "backend/simd/vector_math.h"

namespace convlet::simd {
namespace {

template <Vec (*kFunction)(Vec, Vec, Vec, Vec)>
void light(const Loop& loop) {
  auto [a, b, c, d] = loop.from;
  const auto [a_step, b_step, c_step, d_step] = loop.steps;
  for (float *to = loop.to, *end = to + loop.count; to < end; to = opaque(to + kStride)) {
#pragma unroll
    for (int i = 0; i < kStride; i += 4) store(to + i, kFunction(load(a + i), load(b + i), load(c + i), load(d + i)));
    a += a_step;
    b += b_step;
    c += c_step;
    d += d_step;
  }
}

template <Vec (*kFunction)(Vec)>
void heavy(const Loop& loop) {
  const float* from = loop.from[0];
  for (float *to = loop.to, *end = to + loop.count; to < end; to += 4, from += 4) store(to, kFunction(load(from)));
}

void power(const Loop& loop) {
  for (int i = 0; i < loop.count; ++i) {
    const double base = loop.from[0][loop.steps[0] == 0 ? 0 : i];
    const double exponent = loop.from[1][loop.steps[1] == 0 ? 0 : i];
    loop.to[i] = static_cast<float>(std::pow(base, exponent));
  }
}

// The sigmoid, or x times it (swish), which some networks use in every layer. As one loop, its long chain of dependent
// steps would leave the processor idle, and its constants would not fit in the registers. So it is two loops.
template <bool kTimesInput>
void logistic(const Loop& loop) {
  constexpr int kPart = 8 * kStride;
  ExponentSplitter::Parts parts[kPart / 4];
  for (int done = 0; done < loop.count; done += kPart) {
    const float* const first = loop.from[0] + done;
    const float* const end = first + std::min(kPart, loop.count - done);

    const ExponentSplitter split;
    const Vec least = constant<kLeastExponent>();
    const Vec most = constant<kMostExponent>();
    ExponentSplitter::Parts* part = parts;
    for (const float* from = first; from < end; from = opaque(from + kStride), part = opaque(part + kStride / 4)) {
#pragma unroll
      for (int i = 0; i < kStride / 4; ++i) part[i] = split(clamp(Vec{} - load(from + 4 * i), least, most));
    }

    const SmallExponential exponential_of;
    const Vec one = constant<1>();
    float* to = loop.to + done;
    part = parts;
    for (const float* from = first; from < end; from = opaque(from + kStride), part = opaque(part + kStride / 4)) {
#pragma unroll
      for (int i = 0; i < kStride / 4; ++i) {
        const Vec divisor = multiply_add(exponential_of(part[i].rest), power_of_two(part[i].biased), one);
        store(to + 4 * i, (kTimesInput ? load(from + 4 * i) : one) / divisor);
      }
      to = opaque(to + kStride);
    }
  }
}

}  // namespace

LoopFunction loop_of(Scalar op) {
  switch (op) {
    case Scalar::Neg:
      return light<+[](Vec a, Vec, Vec, Vec) { return -a; }>;
    case Scalar::Abs:
      return heavy<magnitude>;
    case Scalar::Floor:
      return heavy<+[](Vec a) { return from_bits(wasm_f32x4_floor(bits(a))); }>;
    case Scalar::Sqrt:
      return heavy<+[](Vec a) { return from_bits(wasm_f32x4_sqrt(bits(a))); }>;
    case Scalar::Exp:
      return heavy<exponential>;
    case Scalar::Log:
      return heavy<logarithm>;
    case Scalar::Sigmoid:
      return logistic<false>;
    case Scalar::Tanh:
      return heavy<hyperbolic_tangent>;
    case Scalar::Erf:
      return heavy<error_function>;
    case Scalar::Add:
      return light<+[](Vec a, Vec b, Vec, Vec) { return a + b; }>;
    case Scalar::Sub:
      return light<+[](Vec a, Vec b, Vec, Vec) { return a - b; }>;
    case Scalar::Mul:
      return light<+[](Vec a, Vec b, Vec, Vec) { return a * b; }>;
    case Scalar::Div:
      return light<+[](Vec a, Vec b, Vec, Vec) { return a / b; }>;
    case Scalar::Min:
      return light<+[](Vec a, Vec b, Vec, Vec) { return lesser(a, b); }>;
    case Scalar::Max:
      return light<+[](Vec a, Vec b, Vec, Vec) { return greater(a, b); }>;
    case Scalar::Pow:
      return power;
    case Scalar::Less:
      return light<+[](Vec a, Vec b, Vec, Vec) { return keep(a < b, splat(1)); }>;
    case Scalar::Equal:
      return light<+[](Vec a, Vec b, Vec, Vec) { return keep(a == b, splat(1)); }>;
    case Scalar::Select:
      return light<+[](Vec a, Vec b, Vec c, Vec) { return choose(a != Vec{}, b, c); }>;
    case Scalar::Clamp:
      return light<+[](Vec a, Vec b, Vec c, Vec) { return clamp(a, b, c); }>;
    case Scalar::Input:
    case Scalar::Literal:
    case Scalar::Detach:
      break;
  }
  return heavy<+[](Vec a) { return a; }>;
}

LoopFunction loop_of_pair(Scalar first, Scalar second, int position) {
  if (first == Scalar::Mul && second == Scalar::Add) return light<+[](Vec a, Vec b, Vec c, Vec) { return a * b + c; }>;
  if (first == Scalar::Mul && second == Scalar::Mul) return light<+[](Vec a, Vec b, Vec c, Vec) { return a * b * c; }>;
  if (first == Scalar::Sub && second == Scalar::Mul)
    return light<+[](Vec a, Vec b, Vec c, Vec) { return (a - b) * c; }>;
  if (first == Scalar::Less && second == Scalar::Select && position == 0)
    return light<+[](Vec a, Vec b, Vec c, Vec d) { return choose(a < b, c, d); }>;
  return nullptr;
}

LoopFunction loop_of_swish() { return logistic<true>; }

}  // namespace convlet::simd
