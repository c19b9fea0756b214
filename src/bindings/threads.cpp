// The wasm back end's thread pool.
#include <emscripten/bind.h>

#include "backend/simd/simd_backend.h"

EMSCRIPTEN_BINDINGS(threads) {
  emscripten::function("startThreads", &convlet::simd::start_threads);
  emscripten::function("stopThreads", &convlet::simd::stop_threads);
}
