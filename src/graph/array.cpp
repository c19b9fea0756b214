#include "graph/array.h"

namespace convlet {

Array Array::zeros(const ValueType& type) {
  Array array{type.shape, type.element};
  if (type.element == ElementType::Float) {
    array.values.resize(element_count(type.shape));
  } else {
    array.integers.resize(element_count(type.shape));
  }
  return array;
}

Array Array::from_bytes(const ValueType& type, Bytes bytes) {
  Array array = zeros(type);
  const std::span<const float> floats = view_as<float>(bytes);
  for (size_t i = 0; i < array.values.size(); ++i) array.values[i] = floats[i];
  for (size_t i = 0; i < array.integers.size(); ++i) array.integers[i] = load_integer(bytes.data(), i, array.type);
  return array;
}

SharedBytes Array::to_bytes() const {
  if (type == ElementType::Float) {
    return std::make_shared<const std::vector<float>>(std::vector<float>(values.begin(), values.end()));
  }
  std::vector<uint8_t> bytes(integers.size() * element_size(type));
  for (size_t i = 0; i < integers.size(); ++i) store_integer(bytes.data(), i, integers[i], type);
  return std::make_shared<const std::vector<uint8_t>>(std::move(bytes));
}

}  // namespace convlet
