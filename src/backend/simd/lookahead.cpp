#include "backend/simd/lookahead.h"

namespace convlet::simd {
namespace {

constexpr int kLongestRange = 32 << 10;

}  // namespace

void touch_lines(const float* from, int count) {
#pragma nounroll
  for (const float* end = from + count; from < end; from += kLineFloats) touch(from);
}

void Lookahead::add(const float* from, int count) {
  if (count <= 0 || count > kLongestRange || waiting_ == std::ssize(ranges_)) return;
  if (next_ != nullptr) ranges_[waiting_++] = {next_, end_};
  next_ = from;
  end_ = from + count;
  total_ += count;
  share_ = round_up(divide_up(total_, steps_), kLineFloats);
}

}  // namespace convlet::simd
