#include "formats/onnx/wire.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>

#include "graph/error.h"

namespace convlet::onnx {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

[[noreturn]] void refuse_truncated() {
  fail("INVALID_MODEL",
       "The model file is truncated or damaged: it ends in the middle of a field. Copy or download it again.");
}

void check_encoding(bool valid) {
  if (!valid) fail("INVALID_MODEL", "The file is damaged, or is not an ONNX model: its protobuf encoding is invalid.");
}

uint64_t take_varint(std::string_view& bytes) {
  const char* position = bytes.data();
  try {
    const uint64_t value = protozero::decode_varint(&position, position + bytes.size());
    bytes.remove_prefix(position - bytes.data());
    return value;
  } catch (const protozero::exception&) {
    check_encoding(bytes.size() < protozero::max_varint_length);
    refuse_truncated();
  }
}

}  // namespace

bool Fields::next() {
  if (rest_.empty()) return false;
  const uint64_t key = take_varint(rest_);
  number_ = key >> 3;
  wire_type_ = static_cast<int>(key & 7);
  check_encoding(number_ > 0 && (wire_type_ <= kDelimited || wire_type_ == kFixed32));
  if (wire_type_ == kVarint) {
    varint_ = take_varint(rest_);
    return true;
  }
  const uint64_t length = wire_type_ == kDelimited ? take_varint(rest_) : (wire_type_ == kFixed32 ? 4 : 8);
  if (length > rest_.size()) refuse_truncated();
  payload_ = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return true;
}

int64_t Fields::integer() const {
  check_encoding(wire_type_ == kVarint);
  return static_cast<int64_t>(varint_);
}

std::string_view Fields::bytes() const {
  check_encoding(wire_type_ == kDelimited);
  return payload_;
}

void Fields::append_integers(std::vector<int64_t>& list, size_t most) const {
  if (wire_type_ == kVarint) {
    if (list.size() <= most) list.push_back(integer());
    return;
  }
  for (std::string_view packed = bytes(); !packed.empty() && list.size() <= most;) {
    list.push_back(static_cast<int64_t>(take_varint(packed)));
  }
}

std::string_view Fields::fixed() const {
  check_encoding(wire_type_ != kVarint && payload_.size() % 4 == 0);
  return payload_;
}

std::string_view nested(std::string_view message, uint64_t number) {
  std::string_view found;
  for (Fields field(message); field.next();) {
    if (field.number() == number) found = field.bytes();
  }
  return found;
}

std::string select_fields(std::string_view message, std::span<const int> numbers) {
  std::string selected;
  for (Fields field(message); field.next();) {
    if (std::find(numbers.begin(), numbers.end(), field.number()) == numbers.end()) continue;
    protozero::pbf_writer(selected).add_bytes(field.number(), field.bytes().data(), field.bytes().size());
  }
  return selected;
}

}  // namespace convlet::onnx
