// The yardstick for the other kernels: how fast this machine multiplies and adds in wasm when nothing else is in the
// way.
#pragma once

namespace convlet::simd {

// Runs a 4x8 multiply-add tile over data in L1, `iterations` times, on the calling thread. Returns the floating-point
// operations that it did: 16,384 an iteration.
double bare_kernel(int iterations);

}  // namespace convlet::simd
