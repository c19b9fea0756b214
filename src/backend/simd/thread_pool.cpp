// Each thread is dealt a contiguous share of a loop's tasks, so from node to node it meets the same samples, still in
// its cache. When its share is done it takes tasks from the far end of the others'. The caller therefore waits only for
// tasks that have begun, never for a thread that is asleep or descheduled. It spins, as a page's main thread must.
#include "backend/simd/thread_pool.h"

#include "backend/simd/simd_backend.h"

#ifdef __EMSCRIPTEN_PTHREADS__
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#endif

namespace convlet::simd {

#ifndef __EMSCRIPTEN_PTHREADS__

int max_threads() { return 1; }
int start_threads(int /*count*/) { return 1; }
void stop_threads() {}

void run_tasks(int count, int /*threads*/, TaskFunction function, const void* context) {
  for (int task = 0; task < count; ++task) function(context, task, 0);
}

#else

namespace {

constexpr int kMaxThreads = 64;
// Polls before a worker sleeps: a few tenths of a millisecond, which spans the serial nodes of a step and the gap
// between two steps.
constexpr int kSpins = 1 << 19;
constexpr int kMaxTasks = (1 << 24) - 1;

// The tasks in [next, end) that no thread has taken. The same atomic word says how many threads may take them, so that
// a worker that was descheduled during an earlier loop cannot join a loop that has no scratch memory for it.
struct TaskRange {
  uint64_t next : 24;
  uint64_t end : 24;
  uint64_t threads : 8;
  uint64_t generation : 8;
};

struct alignas(128) ThreadState {
  std::atomic<TaskRange> share{};
  std::atomic<int> asleep{0};
};

// stop_threads() begins a new generation. Workers of an older one end as soon as they notice.
struct WorkerCount {
  uint16_t generation;
  uint16_t workers;
};

struct Pool {
  std::array<ThreadState, kMaxThreads> states;
  alignas(128) std::atomic<WorkerCount> worker_count{};
  int requested = 0;  // workers of this generation, running or not

  // Read only by a thread that holds a task, and so stable while it is read.
  alignas(128) TaskFunction function = nullptr;
  const void* context = nullptr;
  std::atomic<int> unfinished{0};
};

constinit Pool pool;

// A task of `owner`'s share, or -1.
int take(int owner, int thread, uint8_t generation) {
  std::atomic<TaskRange>& word = pool.states[owner].share;
  TaskRange share = word.load();
  while (share.next < share.end && thread < share.threads && share.generation == generation) {
    TaskRange rest = share;
    const int task = owner == thread ? rest.next++ : --rest.end;
    if (word.compare_exchange_weak(share, rest)) return task;
  }
  return -1;
}

void work(int thread, int threads, uint8_t generation) {
  int finished = 0;
  for (int i = 0; i < threads; ++i) {
    const int owner = (thread + i) % threads;
    for (int task = take(owner, thread, generation); task >= 0; task = take(owner, thread, generation)) {
      pool.function(pool.context, task, thread);
      ++finished;
    }
  }
  if (finished > 0) pool.unfinished -= finished;
}

void wake(ThreadState& state) {
  if (state.asleep.load() == 0) return;
  state.asleep = 0;
  __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&state.asleep), 2);
}

bool has_tasks(const ThreadState& state) {
  const TaskRange share = state.share.load();
  return share.next < share.end;
}

// A function of its own, so that V8 can swap in optimised code: serve() is called once and never returns.
[[gnu::noinline]] bool spin_for_tasks(const ThreadState& state) {
  for (int spin = 0; spin < kSpins; ++spin) {
    if (has_tasks(state)) return true;
  }
  return false;
}

void* serve(void* argument) {
  const auto generation = static_cast<uint16_t>(reinterpret_cast<uintptr_t>(argument));
  WorkerCount worker_count = pool.worker_count.load();
  do {
    if (worker_count.generation != generation) return nullptr;
  } while (!pool.worker_count.compare_exchange_weak(worker_count,
                                                    {generation, static_cast<uint16_t>(worker_count.workers + 1)}));

  const int thread = worker_count.workers + 1;
  ThreadState& state = pool.states[thread];
  const auto dismissed = [&] { return pool.worker_count.load().generation != generation; };
  while (!dismissed()) {
    if (spin_for_tasks(state)) {
      work(thread, state.share.load().threads, generation);
      continue;
    }
    state.asleep = 1;
    if (!has_tasks(state) && !dismissed()) {
      __builtin_wasm_memory_atomic_wait32(reinterpret_cast<int*>(&state.asleep), 1, -1);
    }
  }
  return nullptr;
}

}  // namespace

int max_threads() { return kMaxThreads; }

int start_threads(int count) {
  const uintptr_t generation = pool.worker_count.load().generation;
  for (; pool.requested + 1 < std::min(count, kMaxThreads); ++pool.requested) {
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, serve, reinterpret_cast<void*>(generation)) != 0) break;
    pthread_detach(thread);
  }
  return pool.worker_count.load().workers + 1;
}

void stop_threads() {
  pool.worker_count = {static_cast<uint16_t>(pool.worker_count.load().generation + 1), 0};
  pool.requested = 0;
  for (ThreadState& state : pool.states) wake(state);
}

void run_tasks(int count, int threads, TaskFunction function, const void* context) {
  const WorkerCount worker_count = pool.worker_count.load();
  threads = std::min({threads, count, worker_count.workers + 1});
  if (threads <= 1 || count > kMaxTasks) {
    for (int task = 0; task < count; ++task) function(context, task, 0);
    return;
  }
  pool.function = function;
  pool.context = context;
  pool.unfinished = count;
  const auto generation = static_cast<uint8_t>(worker_count.generation);
  const auto boundary = [&](int thread) { return static_cast<uint64_t>(count * thread / threads); };
  for (int thread = 0; thread < threads; ++thread) {
    pool.states[thread].share = {boundary(thread), boundary(thread + 1), static_cast<uint64_t>(threads), generation};
  }
  for (int thread = 1; thread < threads; ++thread) wake(pool.states[thread]);
  work(0, threads, generation);
  while (pool.unfinished.load() != 0) {
  }
}

#endif

}  // namespace convlet::simd
