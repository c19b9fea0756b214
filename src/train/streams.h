// The random streams under a model's seed. Saved runs resume exactly only while these numbers stay as they are.
#pragma once

#include "graph/random.h"

namespace convlet {

enum class Stream : uint8_t { Weights = 1, Shuffle = 2, Dropout = 3, Augmentation = 4, Split = 5, Mixup = 6 };

// `count` numbers the layer, epoch or step.
constexpr uint32_t stream_key(uint32_t seed, Stream stream, int64_t count = 0) {
  return derive_key(derive_key(seed, static_cast<uint32_t>(stream)), static_cast<uint32_t>(count));
}

}  // namespace convlet
