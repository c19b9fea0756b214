// The conversion of tensors' bytes to and from numbers.
#include "formats/onnx/model.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "graph/error.h"

namespace convlet::onnx {
namespace {

float from_half(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7fffU;
  // Scaling by 2^112 moves the exponent's bias from 15 to 127, for subnormal numbers too.
  const float value = magnitude >= 0x7c00 ? std::bit_cast<float>(magnitude << 13 | 0x7f800000U)
                                          : std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -value : value;
}

// Rounds to nearest, ties to even.
uint16_t to_half(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (std::isnan(value)) return 0x7e00;
  if (size >= 65520) return sign | 0x7c00;
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  // The significand's leading bit, and any carry from rounding, add into the exponent field.
  return sign | (((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent))));
}

template <class T>
T load(const Tensor& tensor, size_t index) {
  T value;
  std::memcpy(&value, tensor.bytes.data() + index * sizeof value, sizeof value);
  return value;
}

template <class T>
void store(Tensor& tensor, size_t index, T value) {
  std::memcpy(tensor.bytes.data() + index * sizeof value, &value, sizeof value);
}

double number_at(const Tensor& tensor, size_t index) {
  switch (tensor.type) {
    case ElementType::Float:
      return load<float>(tensor, index);
    case ElementType::Float16:
      return from_half(load<uint16_t>(tensor, index));
    case ElementType::Double:
      return load<double>(tensor, index);
    default:
      return to_double(load_integer(tensor.bytes.data(), index, tensor.type), tensor.type);
  }
}

int64_t integer_at(const Tensor& tensor, size_t index) {
  if (is_floating(tensor.type)) return to_integer(number_at(tensor, index), ElementType::Int64);
  return load_integer(tensor.bytes.data(), index, tensor.type);
}

void set_number(Tensor& tensor, size_t index, double value) {
  switch (tensor.type) {
    case ElementType::Float:
      return store(tensor, index, static_cast<float>(value));
    case ElementType::Float16:
      return store(tensor, index, to_half(value));
    case ElementType::Double:
      return store(tensor, index, value);
    default:
      return store_integer(tensor.bytes.data(), index, to_integer(value, tensor.type), tensor.type);
  }
}

void set_integer(Tensor& tensor, size_t index, int64_t value) {
  if (is_floating(tensor.type)) return set_number(tensor, index, static_cast<double>(value));
  store_integer(tensor.bytes.data(), index, value, tensor.type);
}

size_t usable_size(ElementType type) {
  if (element_size(type) == 0) fail("UNSUPPORTED", "Tensors of type ", type_name(type), " are not supported.");
  return element_size(type);
}

Tensor blank(std::string name, Shape shape, size_t count, ElementType type) {
  check_shape(shape);
  if (count != static_cast<size_t>(element_count(shape))) {
    fail("SHAPE_MISMATCH", count, " values do not fill the shape ", shape, " of \"", name, "\".");
  }
  return {std::move(name), type, std::move(shape), std::vector<uint8_t>(count * usable_size(type))};
}

}  // namespace

ElementType element_type(int64_t number) { return static_cast<ElementType>(number > 0 && number < 256 ? number : 0); }

void check_nesting(int depth) {
  if (depth > kMaxNesting)
    fail("LIMIT_EXCEEDED", "Subgraphs and functions are nested more than ", kMaxNesting, " deep.");
}

size_t Tensor::byte_count() const { return deferred ? element_count(shape) * usable_size(type) : bytes.size(); }

Tensor Tensor::from_floats(std::string name, Shape shape, std::span<const float> values, ElementType type) {
  Tensor tensor = blank(std::move(name), std::move(shape), values.size(), type);
  if (type == ElementType::Float && !values.empty()) {
    std::memcpy(tensor.bytes.data(), values.data(), values.size_bytes());
  } else {
    for (size_t i = 0; i < values.size(); ++i) set_number(tensor, i, values[i]);
  }
  return tensor;
}

Tensor Tensor::from_doubles(std::string name, Shape shape, std::span<const double> values, ElementType type) {
  Tensor tensor = blank(std::move(name), std::move(shape), values.size(), type);
  for (size_t i = 0; i < values.size(); ++i) set_number(tensor, i, values[i]);
  return tensor;
}

Tensor Tensor::from_integers(std::string name, Shape shape, std::span<const int64_t> values, ElementType type) {
  Tensor tensor = blank(std::move(name), std::move(shape), values.size(), type);
  for (size_t i = 0; i < values.size(); ++i) set_integer(tensor, i, values[i]);
  return tensor;
}

std::vector<float> Tensor::floats() const {
  std::vector<float> values(bytes.size() / usable_size(type));
  if (type == ElementType::Float && !values.empty()) {
    std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
  } else {
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(number_at(*this, i));
  }
  return values;
}

std::vector<double> Tensor::doubles() const {
  std::vector<double> values(bytes.size() / usable_size(type));
  for (size_t i = 0; i < values.size(); ++i) values[i] = number_at(*this, i);
  return values;
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(bytes.size() / usable_size(type));
  for (size_t i = 0; i < values.size(); ++i) values[i] = integer_at(*this, i);
  return values;
}

}  // namespace convlet::onnx
