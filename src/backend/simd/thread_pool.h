// The one pool of threads, and the parallel loop that runs on it.
#pragma once

namespace convlet::simd {

// 1 in the flavours without threads.
int max_threads();

using TaskFunction = void (*)(const void* context, int task, int thread);

// Calls `function` once for each task in [0, count), on threads numbered below `threads`, of which the caller is 0.
// Tasks do not throw, allocate or start loops for more than one thread. Only one thread ever starts those.
void run_tasks(int count, int threads, TaskFunction function, const void* context);

}  // namespace convlet::simd
