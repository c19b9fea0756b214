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

// The tasks in [next, end) that nobody has taken. One word also says who may take them, so that a worker that was
// descheduled during an earlier loop cannot join one that has no scratch memory for it.
struct Share {
  uint64_t next : 24;
  uint64_t end : 24;
  uint64_t threads : 8;
  uint64_t generation : 8;
};

struct alignas(128) Seat {
  std::atomic<Share> share{};
  std::atomic<int> asleep{0};
};

// stop_threads() begins a new generation. Workers of an older one end as soon as they notice.
struct Roster {
  uint16_t generation;
  uint16_t workers;
};

struct Pool {
  std::array<Seat, kMaxThreads> seats;
  alignas(128) std::atomic<Roster> roster{};
  int requested = 0;  // workers of this generation, running or not

  // Read only by a thread that holds a task, and so stable while it is read.
  alignas(128) TaskFunction function = nullptr;
  const void* context = nullptr;
  std::atomic<int> unfinished{0};
};

constinit Pool pool;

// A task of `owner`'s share, or -1.
int take(int owner, int thread, uint8_t generation) {
  std::atomic<Share>& word = pool.seats[owner].share;
  Share share = word.load();
  while (share.next < share.end && thread < share.threads && share.generation == generation) {
    Share rest = share;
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

void wake(Seat& seat) {
  if (seat.asleep.load() == 0) return;
  seat.asleep = 0;
  __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&seat.asleep), 2);
}

bool has_tasks(const Seat& seat) {
  const Share share = seat.share.load();
  return share.next < share.end;
}

// A function of its own, so that V8 can swap in optimised code: serve() is called once and never returns.
[[gnu::noinline]] bool spin_for_tasks(const Seat& seat) {
  for (int spin = 0; spin < kSpins; ++spin) {
    if (has_tasks(seat)) return true;
  }
  return false;
}

void* serve(void* argument) {
  const auto generation = static_cast<uint16_t>(reinterpret_cast<uintptr_t>(argument));
  Roster roster = pool.roster.load();
  do {
    if (roster.generation != generation) return nullptr;
  } while (!pool.roster.compare_exchange_weak(roster, {generation, static_cast<uint16_t>(roster.workers + 1)}));

  const int thread = roster.workers + 1;
  Seat& seat = pool.seats[thread];
  const auto dismissed = [&] { return pool.roster.load().generation != generation; };
  while (!dismissed()) {
    if (spin_for_tasks(seat)) {
      work(thread, seat.share.load().threads, generation);
      continue;
    }
    seat.asleep = 1;
    if (!has_tasks(seat) && !dismissed()) {
      __builtin_wasm_memory_atomic_wait32(reinterpret_cast<int*>(&seat.asleep), 1, -1);
    }
  }
  return nullptr;
}

}  // namespace

int max_threads() { return kMaxThreads; }

int start_threads(int count) {
  const uintptr_t generation = pool.roster.load().generation;
  for (; pool.requested + 1 < std::min(count, kMaxThreads); ++pool.requested) {
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, serve, reinterpret_cast<void*>(generation)) != 0) break;
    pthread_detach(thread);
  }
  return pool.roster.load().workers + 1;
}

void stop_threads() {
  pool.roster = {static_cast<uint16_t>(pool.roster.load().generation + 1), 0};
  pool.requested = 0;
  for (Seat& seat : pool.seats) wake(seat);
}

void run_tasks(int count, int threads, TaskFunction function, const void* context) {
  const Roster roster = pool.roster.load();
  threads = std::min({threads, count, roster.workers + 1});
  if (threads <= 1 || count > kMaxTasks) {
    for (int task = 0; task < count; ++task) function(context, task, 0);
    return;
  }
  pool.function = function;
  pool.context = context;
  pool.unfinished = count;
  const auto generation = static_cast<uint8_t>(roster.generation);
  const auto boundary = [&](int thread) { return static_cast<uint64_t>(count * thread / threads); };
  for (int thread = 0; thread < threads; ++thread) {
    pool.seats[thread].share = {boundary(thread), boundary(thread + 1), static_cast<uint64_t>(threads), generation};
  }
  for (int thread = 1; thread < threads; ++thread) wake(pool.seats[thread]);
  work(0, threads, generation);
  while (pool.unfinished.load() != 0) {
  }
}

#endif

}  // namespace convlet::simd
