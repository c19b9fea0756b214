// The types of a tensor's elements, and their form in memory: dense and little-endian, as in ONNX's raw_data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace convlet {

// The numbers are those of ONNX's TensorProto.DataType. A value of a graph is Float, Bool or an integer; the other
// types occur only in files.
enum class ElementType : uint8_t {
  Undefined = 0,
  Float = 1,
  Uint8 = 2,
  Int8 = 3,
  Uint16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  Uint32 = 12,
  Uint64 = 13,
};

// Every integer up to this one is exact as a Float.
inline constexpr int kLargestExactFloat = 1 << 24;

// As in NumPy: "float32", "int64", "bool".
std::string type_name(ElementType type);
bool is_floating(ElementType type);
// In bytes; 0 for the types that Convlet cannot compute with, such as strings and 8-bit floats.
int element_size(ElementType type);

// Integers of every type, and booleans, are computed as int64_t. A Uint64 past 2^63 has the same bits there, and so
// looks negative.

// The value of `type` that has the same low bits. For Bool, whether `value` is not 0.
int64_t wrap_integer(int64_t value, ElementType type);
// Rounds towards zero and wraps. A NaN gives 0, and a number that 64 bits cannot hold gives the nearest that they can.
int64_t to_integer(double value, ElementType type);
double to_double(int64_t value, ElementType type);

// Element `index` of a tensor of integers or booleans.
int64_t load_integer(const void* tensor, size_t index, ElementType type);
void store_integer(void* tensor, size_t index, int64_t value, ElementType type);

// A tensor's elements, of a type that is known from elsewhere.
using Bytes = std::span<const std::byte>;

template <class T>
std::span<const T> view_as(Bytes bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// Elements that never change, and that graphs, checkpoints and back ends share without copying them.
class SharedBytes {
 public:
  SharedBytes() = default;
  template <class T>
  SharedBytes(const std::shared_ptr<const std::vector<T>>& values)  // NOLINT(google-explicit-constructor)
      : owner_(values), bytes_(std::as_bytes(std::span(*values))) {}

  Bytes bytes() const { return bytes_; }
  std::span<const float> floats() const { return view_as<float>(bytes_); }
  const std::shared_ptr<const void>& owner() const { return owner_; }

 private:
  std::shared_ptr<const void> owner_;
  Bytes bytes_;
};

}  // namespace convlet
