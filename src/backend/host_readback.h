// The read-back of back ends whose tensors are in host memory already.
#pragma once

#include <utility>
#include <vector>

#include "backend/backend.h"

namespace convlet {

class HostReadback final : public Readback {
 public:
  // Where the contents go. The memory is kept from read to read.
  std::span<std::byte> reserve(size_t byte_count) {
    shared_ = nullptr;
    bytes_.resize(byte_count);
    return bytes_;
  }
  // Takes the contents without a copy.
  void share(Floats values) { shared_ = std::move(values); }

  bool poll() override { return true; }
  Bytes bytes() const override { return shared_ ? std::as_bytes(std::span(*shared_)) : Bytes(bytes_); }
  Floats take() override {
    if (shared_) return std::move(shared_);
    const std::span<const float> values = view_as<float>(bytes_);
    return std::make_shared<const std::vector<float>>(values.begin(), values.end());
  }

 private:
  std::vector<std::byte> bytes_;
  Floats shared_;
};

}  // namespace convlet
