// A protobuf message that is being written. It refers to its tensors' bytes rather than copy them, so that a file goes
// to its destination without ever being whole in the engine's memory.
#pragma once

#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "formats/onnx/model.h"

namespace convlet::onnx {

class Message {
 public:
  // For appending small fields. It is valid until the next add_message or add_bytes.
  protozero::pbf_writer fields() { return protozero::pbf_writer(parts_.back().encoded); }
  void add_message(int field, const Message& nested);
  // The tensor must outlive this.
  void add_bytes(int field, const Tensor& tensor);

  uint64_t byte_count() const;
  void stream(const ByteSink& sink) const;
  std::vector<uint8_t> bytes() const;

 private:
  struct Part {
    std::string encoded;
    const Tensor* followed_by = nullptr;
  };

  void begin_field(int field, uint64_t length);

  std::vector<Part> parts_{1};
};

}  // namespace convlet::onnx
