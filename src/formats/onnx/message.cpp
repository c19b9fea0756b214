#include "formats/onnx/message.h"

#include <iterator>
#include <protozero/varint.hpp>

namespace convlet::onnx {

void Message::begin_field(int field, uint64_t length) {
  const auto wire_type = static_cast<uint64_t>(protozero::pbf_wire_type::length_delimited);
  protozero::write_varint(std::back_inserter(parts_.back().encoded), static_cast<uint64_t>(field) << 3 | wire_type);
  protozero::write_varint(std::back_inserter(parts_.back().encoded), length);
}

void Message::add_message(int field, const Message& nested) {
  begin_field(field, nested.byte_count());
  for (const Part& part : nested.parts_) {
    parts_.back().encoded += part.encoded;
    parts_.back().followed_by = part.followed_by;
    if (part.followed_by != nullptr) parts_.emplace_back();
  }
}

void Message::add_bytes(int field, const Tensor& tensor) {
  begin_field(field, tensor.byte_count());
  parts_.back().followed_by = &tensor;
  parts_.emplace_back();
}

uint64_t Message::byte_count() const {
  uint64_t count = 0;
  for (const auto& [encoded, tensor] : parts_) count += encoded.size() + (tensor != nullptr ? tensor->byte_count() : 0);
  return count;
}

void Message::stream(const ByteSink& sink) const {
  for (const auto& [encoded, tensor] : parts_) {
    sink({reinterpret_cast<const uint8_t*>(encoded.data()), encoded.size()});
    if (tensor != nullptr) tensor->stream(sink);
  }
}

std::vector<uint8_t> Message::bytes() const {
  std::vector<uint8_t> all;
  stream([&](std::span<const uint8_t> piece) { all.insert(all.end(), piece.begin(), piece.end()); });
  return all;
}

}  // namespace convlet::onnx
