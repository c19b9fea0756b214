// The limit on the sparse matrices with which operators resample an axis.
#pragma once

#include "graph/error.h"

namespace convlet::onnx {

// At this limit, a matrix takes 400 MB.
inline constexpr int kMaxTaps = 1 << 25;

// Called before a matrix is built.
inline void check_tap_count(double count) {
  if (count > kMaxTaps) {
    fail("LIMIT_EXCEEDED", "One axis would be computed from ", count, " terms; the limit is ", kMaxTaps, ".");
  }
}

}  // namespace convlet::onnx
