// The read-back of back ends whose tensors are in host memory already.
#pragma once

#include <vector>

#include "backend/backend.h"

namespace convlet {

class HostReadback final : public Readback {
 public:
  // Where the contents go. The memory is kept from read to read.
  std::span<std::byte> reserve(size_t byte_count) {
    bytes_.resize(byte_count);
    return bytes_;
  }
  bool poll() override { return true; }
  Bytes bytes() const override { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace convlet
