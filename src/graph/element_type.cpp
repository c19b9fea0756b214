#include "graph/element_type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "graph/error.h"

namespace convlet {
namespace {

static_assert(std::endian::native == std::endian::little);

struct TypeInfo {
  const char* name;
  uint8_t size;
  bool is_signed = false;
};

// In the order of TensorProto.DataType.
constexpr auto kTypes = std::to_array<TypeInfo>(
    {{"undefined", 0},      {"float32", 4},     {"uint8", 1},        {"int8", 1, true},     {"uint16", 2},
     {"int16", 2, true},    {"int32", 4, true}, {"int64", 8, true},  {"string", 0},         {"bool", 1},
     {"float16", 2},        {"float64", 8},     {"uint32", 4},       {"uint64", 8},         {"complex64", 0},
     {"complex128", 0},     {"bfloat16", 0},    {"float8e4m3fn", 0}, {"float8e4m3fnuz", 0}, {"float8e5m2", 0},
     {"float8e5m2fnuz", 0}, {"uint4", 0},       {"int4", 0}});

// With a size that the compiler knows, a copy is one load and one store, and no call.
void copy_element(void* to, const void* from, int size) {
  if (size == 1) std::memcpy(to, from, 1);
  if (size == 2) std::memcpy(to, from, 2);
  if (size == 4) std::memcpy(to, from, 4);
  if (size == 8) std::memcpy(to, from, 8);
}

}  // namespace

std::string type_name(ElementType type) {
  const auto number = static_cast<size_t>(type);
  return number < kTypes.size() ? kTypes[number].name : text("type ", number);
}

bool is_floating(ElementType type) {
  return type == ElementType::Float || type == ElementType::Float16 || type == ElementType::Double;
}

int element_size(ElementType type) {
  const auto number = static_cast<size_t>(type);
  return number < kTypes.size() ? kTypes[number].size : 0;
}

int64_t wrap_integer(int64_t value, ElementType type) {
  if (type == ElementType::Bool) return value != 0 ? 1 : 0;
  const TypeInfo& info = kTypes[static_cast<size_t>(type)];
  const int unused_bits = 64 - 8 * info.size;
  const uint64_t raised = static_cast<uint64_t>(value) << unused_bits;
  return info.is_signed ? static_cast<int64_t>(raised) >> unused_bits : static_cast<int64_t>(raised >> unused_bits);
}

int64_t to_integer(double value, ElementType type) {
  if (type == ElementType::Bool) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  if (value < 0x1p63) return wrap_integer(static_cast<int64_t>(std::max(value, -0x1p63)), type);
  if (type != ElementType::Uint64) return wrap_integer(std::numeric_limits<int64_t>::max(), type);
  return value < 0x1p64 ? static_cast<int64_t>(static_cast<uint64_t>(value)) : -1;
}

double to_double(int64_t value, ElementType type) {
  return type == ElementType::Uint64 ? static_cast<double>(static_cast<uint64_t>(value)) : static_cast<double>(value);
}

int64_t load_integer(const void* tensor, size_t index, ElementType type) {
  const int size = kTypes[static_cast<size_t>(type)].size;
  int64_t value = 0;
  copy_element(&value, static_cast<const std::byte*>(tensor) + index * size, size);
  return wrap_integer(value, type);
}

void store_integer(void* tensor, size_t index, int64_t value, ElementType type) {
  const int size = kTypes[static_cast<size_t>(type)].size;
  if (type == ElementType::Bool) value = wrap_integer(value, type);
  copy_element(static_cast<std::byte*>(tensor) + index * size, &value, size);
}

}  // namespace convlet
