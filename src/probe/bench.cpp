// Hooks for the benchmark.
#include <emscripten/bind.h>

#include "backend/simd/bare_kernel.h"

EMSCRIPTEN_BINDINGS(bench) { emscripten::function("bareKernel", &convlet::simd::bare_kernel); }
