// A variable's values, which are copied on write. They are shared with a checkpoint when they are assigned or read
// back, and the next update then goes to new memory. Later updates are made in place where the plan allows it, and
// otherwise alternate between two copies.
#pragma once

#include <utility>
#include <vector>

#include "graph/ops.h"

namespace convlet::simd {

class VariableStorage {
 public:
  // It starts as zeros, which take no memory until they are used.
  explicit VariableStorage(int size) : size_(size) {}

  // Null stands for zeros.
  void assign(Floats values) {
    shared_ = std::move(values);
    own_ = std::vector<float>();
  }

  Floats share() {
    if (!shared_) shared_ = std::make_shared<const std::vector<float>>(std::move(sized(own_)));
    return shared_;
  }

  const float* values() { return shared_ ? shared_->data() : sized(own_).data(); }

  // For a write of all the values.
  float* overwrite() {
    shared_ = nullptr;
    return sized(own_).data();
  }

  // Where a run writes the new values. They take effect at finish_update().
  float* begin_update(bool in_place) { return sized(in_place && !shared_ ? own_ : spare_).data(); }

  void finish_update(bool in_place) {
    if (in_place && !shared_) return;
    std::swap(own_, spare_);
    shared_ = nullptr;
  }

  void expect_updates(bool in_place) { needs_spare_ = needs_spare_ || !in_place; }

  // The bytes that updates would still have to allocate.
  int64_t missing_bytes() const {
    const int copies = (own_.empty() ? 1 : 0) + (needs_spare_ && spare_.empty() ? 1 : 0);
    return int64_t{copies} * size_ * static_cast<int64_t>(sizeof(float));
  }

 private:
  std::vector<float>& sized(std::vector<float>& values) const {
    values.resize(size_);
    return values;
  }

  int size_;
  bool needs_spare_ = false;
  Floats shared_;  // if set, it has the values, and `own_` is empty
  std::vector<float> own_;
  std::vector<float> spare_;
};

}  // namespace convlet::simd
