// The WebAssembly SIMD back end. docs/wasm-kernels.md describes its kernels.
#pragma once

#include <memory>

#include "backend/backend.h"

namespace convlet::simd {

// Named "wasm". It supports every primitive, and its results do not depend on the number of threads.
std::unique_ptr<Backend> make_backend(const BackendOptions& options);

// Grows the pool that all back ends share to `count` threads, the caller included, and returns how many are running
// now. A new thread comes up only after a return to the event loop, or never, so poll this. Always 1 in the flavours
// without threads.
int start_threads(int count);

// Tells the pool's threads to end, without waiting for them. Back ends go on with the caller alone.
void stop_threads();

}  // namespace convlet::simd
