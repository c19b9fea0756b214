#include "backend/simd/shards.h"

namespace convlet::simd {

void add_shards(float* total, const float* others, int count, int size, const Executor& executor) {
  if (count == 0) return;
  executor.ranges(size, round_up(2 * kTaskFloats / count, 16), [&](int begin, int end, float* /*local*/) {
    for (int shard = 0; shard < count; ++shard) add_floats(total + begin, others + shard * size + begin, end - begin);
  });
}

}  // namespace convlet::simd
