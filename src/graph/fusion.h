// What a back end tells the passes that merge nodes.
#pragma once

#include <algorithm>
#include <cstdint>

namespace convlet {

// The largest expression that one node may carry.
struct FusionLimits {
  int inputs = 0;
  int results = 0;
  int instructions = 0;
  // Whether gradients compute a batch norm's result and its activation anew, where they would otherwise read them.
  bool recomputes_norms = false;
};

// The limits within which a node can run on either of two back ends.
inline FusionLimits stricter(const FusionLimits& a, const FusionLimits& b) {
  return {std::min(a.inputs, b.inputs), std::min(a.results, b.results), std::min(a.instructions, b.instructions),
          a.recomputes_norms && b.recomputes_norms};
}

// When a convolution's gradient should read a max pool's winners, in place of the pool's dense gradient.
enum class PooledGradient : uint8_t {
  Never,
  IfDenseIsSpared,  // only if no other node needs the dense gradient
  Always,
};

}  // namespace convlet
