#include "backend/integers.h"

#include "graph/error.h"

namespace convlet {
namespace {

// A negative power is 1 / base^-exponent, rounded towards zero.
uint64_t power(uint64_t base, uint64_t exponent, bool is_negative) {
  if (is_negative && base != 1 && base != ~uint64_t{0}) return 0;
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

// In unsigned numbers, because their overflow is defined.
uint64_t compute(Scalar op, bool is_signed, uint64_t a, uint64_t b, uint64_t c) {
  const uint64_t sign_bit = is_signed ? uint64_t{1} << 63 : 0;
  const auto is_less = [sign_bit](uint64_t x, uint64_t y) { return (x ^ sign_bit) < (y ^ sign_bit); };
  const auto magnitude = [sign_bit](uint64_t x) { return (x & sign_bit) != 0 ? -x : x; };
  switch (op) {
    case Scalar::Neg:
      return -a;
    case Scalar::Abs:
      return magnitude(a);
    case Scalar::Add:
      return a + b;
    case Scalar::Sub:
      return a - b;
    case Scalar::Mul:
      return a * b;
    case Scalar::Div: {
      const uint64_t quotient = b == 0 ? 0 : magnitude(a) / magnitude(b);
      return ((a ^ b) & sign_bit) != 0 ? -quotient : quotient;
    }
    case Scalar::Min:
      return is_less(b, a) ? b : a;
    case Scalar::Max:
      return is_less(a, b) ? b : a;
    case Scalar::Pow:
      return power(a, b, is_less(b, 0));
    case Scalar::Less:
      return is_less(a, b) ? 1 : 0;
    case Scalar::Equal:
      return a == b ? 1 : 0;
    case Scalar::Select:
      return a != 0 ? b : c;
    case Scalar::Clamp: {
      const uint64_t raised = is_less(a, b) ? b : a;
      return is_less(c, raised) ? c : raised;
    }
    default:  // Detach. The graph refuses the operations that need floats.
      return a;
  }
}

}  // namespace

int64_t compute_integer(Scalar op, ElementType type, int64_t a, int64_t b, int64_t c) {
  return wrap_integer(static_cast<int64_t>(compute(op, type != ElementType::Uint64, a, b, c)), type);
}

void fail_division_by_zero() {
  fail("INVALID_DATA", "An integer was divided by zero. Check the inputs from which the model computes its divisors.");
}

void require_gather_index(int64_t index, ElementType type, int size, const char* primitive) {
  if (index >= (type == ElementType::Uint64 ? 0 : -size) && index < size) return;
  fail("INVALID_DATA", "A ", primitive, " was given the index ", index, ", but its axis has ", size,
       " entries. Check the inputs from which the model computes its indices.");
}

}  // namespace convlet
