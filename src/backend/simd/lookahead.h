// Wasm has no prefetch. But a few loads in order, between two tiles of a product, lead the processor to fetch the lines
// after them while it multiplies. A task thus brings in what its later stages, and the next task, would otherwise wait
// for.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "backend/simd/vector.h"

namespace convlet::simd {

CONVLET_INLINE void touch(const float* at) { *reinterpret_cast<const volatile int*>(at); }

// Brings a range into the cache at once. In order, that is far quicker than by the strided accesses of a kernel.
void touch_lines(const float* from, int count);

// A smaller tensor is likely to be in L2 already.
inline constexpr int kLookaheadFloats = 1 << 15;

class Lookahead {
 public:
  // What is added will have been touched after so many calls of step().
  explicit Lookahead(int steps) : steps_(steps) {}

  // The range that is added last is touched first. Those beyond the first few are ignored, and so is one that would not
  // stay in L2.
  void add(const float* from, int count);
  CONVLET_INLINE void step() {
    if (next_ >= end_) return;
    const float* at = next_;
#pragma nounroll
    for (const float* stop = std::min(end_, at + share_); at < stop; at += kLineFloats) touch(at);
    next_ = at;
    if (at < end_ || waiting_ == 0) return;
    next_ = ranges_[--waiting_].data();
    end_ = next_ + ranges_[waiting_].size();
  }

 private:
  std::array<std::span<const float>, 3> ranges_;
  int waiting_ = 0;
  const float* next_ = nullptr;  // in the range that is under way
  const float* end_ = nullptr;
  int steps_;
  int total_ = 0;  // floats
  int share_ = 0;  // of them for each step
};

}  // namespace convlet::simd
