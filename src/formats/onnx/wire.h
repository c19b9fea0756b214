// Steps through the fields of a protobuf message, and refuses one that is damaged. protozero's own reader checks a
// length by adding it to a pointer, which wraps around in 32-bit memory, so only its varints are used.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace convlet::onnx {

class Fields {
 public:
  explicit Fields(std::string_view message) : rest_(message) {}

  // Moves to the next field; false at the end.
  bool next();
  uint64_t number() const { return number_; }

  int64_t integer() const;
  // A string, or a nested message.
  std::string_view bytes() const;
  // These two take repeated fields packed or one by one. The list stops growing once it has more than `most` items,
  // since a byte of the file can take eight of memory.
  void append_integers(std::vector<int64_t>& list, size_t most) const;
  // The little-endian bytes of one or more floats or doubles.
  std::string_view fixed() const;

 private:
  std::string_view rest_;
  uint64_t number_ = 0;
  int wire_type_ = 0;
  uint64_t varint_ = 0;
  std::string_view payload_;
};

// The string or message in the last field with this number, or nothing.
std::string_view nested(std::string_view message, uint64_t number);

// A message of only those strings and nested messages that have one of these numbers.
std::string select_fields(std::string_view message, std::span<const int> numbers);

}  // namespace convlet::onnx
