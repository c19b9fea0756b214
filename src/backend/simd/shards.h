// A filter gradient is a long sum with a small result. To share it among threads, its terms are dealt to a number of
// shards that depends on the shapes alone. Each shard has a sum of its own, and these are added in order.
#pragma once

#include "backend/simd/kernel.h"

namespace convlet::simd {

class Shards {
 public:
  // `items` contribute to a sum of `size` floats.
  Shards(int items, int64_t size) : items_(items) {
    constexpr int kMost = 16;
    // All the sums together should stay in L2.
    constexpr int kBudget = 1 << 17;
    for (count_ = kMost; count_ > 1 && count_ * size > kBudget;) count_ /= 2;
    count_ = std::min(count_, items);
  }

  int count() const { return count_; }
  // The first item of a shard.
  int begin(int shard) const { return static_cast<int>(int64_t{items_} * shard / count_); }

 private:
  int items_;
  int count_;
};

// Adds to `total` each of `count` arrays of `size` floats, which lie one after another.
void add_shards(float* total, const float* others, int count, int size, const Executor& executor);

}  // namespace convlet::simd
