// The checksum is "crc32:" and eight hex digits: zlib's CRC-32 of the canonical form that this file spells out. That
// form is a stored format. It does not depend on how the protobuf was laid out, and it must never change.
//
// An integer is 8 bytes, little-endian; a float is its 4 bytes; a string or a list is its length, then its content.
#include "formats/onnx/checksum.h"

#include <array>
#include <cstring>

namespace convlet::onnx {
namespace {

// Takes eight bytes at a step ("slicing by 8").
class Crc32 {
 public:
  Crc32() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (auto& table : tables_) {
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320U : 0);
        table[byte] = crc;
      }
    }
  }

  void add(const void* data, size_t size) {
    const auto* bytes = static_cast<const uint8_t*>(data);
    uint32_t crc = crc_;
    for (; size >= 8; size -= 8, bytes += 8) {
      uint64_t word = 0;
      std::memcpy(&word, bytes, sizeof word);
      word ^= crc;
      const auto part = [&](int byte) { return tables_[7 - byte][(word >> (8 * byte)) & 0xff]; };
      crc = part(0) ^ part(1) ^ part(2) ^ part(3) ^ part(4) ^ part(5) ^ part(6) ^ part(7);
    }
    for (; size > 0; --size) crc = (crc >> 8) ^ tables_[0][(crc ^ *bytes++) & 0xff];
    crc_ = crc;
  }

  uint32_t value() const { return ~crc_; }

 private:
  // tables_[k][b] is the CRC of the byte b followed by k zeros.
  std::array<std::array<uint32_t, 256>, 8> tables_{};
  uint32_t crc_ = ~0U;
};

class CanonicalForm {
 public:
  uint32_t crc() const { return crc_.value(); }

  // The IR version, the graph's name and annotations are left out: they say nothing of what the model computes.
  void add(const Model& model) {
    add(int64_t{model.opset});
    add(model.nodes);
    add(model.initializers);
    add(model.inputs);
    add(model.outputs);
    add(static_cast<int64_t>(model.metadata.size() - model.metadata.count(kChecksumKey)));
    for (const auto& [key, value] : model.metadata) {
      if (key == kChecksumKey) continue;
      add(key);
      add(value);
    }
    add(model.training_state);
  }

 private:
  void add(int64_t integer) { crc_.add(&integer, sizeof integer); }
  void add(int integer) { add(int64_t{integer}); }
  void add(float number) { crc_.add(&number, sizeof number); }

  void add(const std::string& string) {
    add(static_cast<int64_t>(string.size()));
    crc_.add(string.data(), string.size());
  }

  template <class T>
  void add(const std::vector<T>& list) {
    add(static_cast<int64_t>(list.size()));
    for (const T& item : list) add(item);
  }

  void add(const Tensor& tensor) {
    add(tensor.name);
    add(static_cast<int>(tensor.type));
    add(tensor.shape);
    add(static_cast<int64_t>(tensor.byte_count()));
    tensor.stream([&](std::span<const uint8_t> piece) { crc_.add(piece.data(), piece.size()); });
  }

  void add(const Subgraph& subgraph) { add(*subgraph); }

  void add(const Dimension& dimension) {
    add(dimension.size);
    if (dimension.size == Dimension::kFree) add(dimension.symbol);
  }

  void add(const ValueInfo& info) {
    add(info.name);
    add(static_cast<int>(info.type));
    info.shape ? add(*info.shape) : add(-1);
  }

  // `type` is ONNX's number for this kind of attribute.
  template <class T>
  void add_if(const Attribute& attribute, int type) {
    if (!std::holds_alternative<T>(attribute)) return;
    add(type);
    add(std::get<T>(attribute));
  }

  void add(const Node& node) {
    add(node.name);
    add(node.domain);
    add(node.op_type);
    add(node.inputs);
    add(node.outputs);
    add(static_cast<int64_t>(node.attributes.size()));
    for (const auto& [name, attribute] : node.attributes) {
      add(name);
      add_if<float>(attribute, 1);
      add_if<int64_t>(attribute, 2);
      add_if<std::string>(attribute, 3);
      add_if<Tensor>(attribute, 4);
      add_if<Subgraph>(attribute, 5);
      add_if<std::vector<float>>(attribute, 6);
      add_if<std::vector<int64_t>>(attribute, 7);
      add_if<Strings>(attribute, 8);
    }
  }

  Crc32 crc_;
};

std::string checksum_of(const Model& model) {
  CanonicalForm form;
  form.add(model);
  std::string checksum = "crc32:";
  for (int shift = 28; shift >= 0; shift -= 4) checksum += "0123456789abcdef"[(form.crc() >> shift) & 15];
  return checksum;
}

}  // namespace

void seal(Model& model) { model.metadata[kChecksumKey] = checksum_of(model); }

bool is_intact(const Model& model) {
  const auto stored = model.metadata.find(kChecksumKey);
  return stored != model.metadata.end() && stored->second == checksum_of(model);
}

}  // namespace convlet::onnx
