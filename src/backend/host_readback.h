// The read-back of back ends whose tensors are in host memory already.
#pragma once

#include <vector>

#include "backend/backend.h"

namespace convlet {

class HostReadback final : public Readback {
 public:
  template <class T>
  void assign(std::span<const T> values) {
    values_.assign(values.begin(), values.end());
  }
  bool poll() override { return true; }
  std::span<const float> values() const override { return values_; }

 private:
  std::vector<float> values_;
};

}  // namespace convlet
