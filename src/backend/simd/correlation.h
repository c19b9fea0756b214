// The one problem to which a convolution and its input gradient both come down: slide a filter over an image.
#pragma once

#include "backend/simd/patches.h"
#include "backend/simd/routines/epilogue.h"

namespace convlet::simd {

// Where a correlation's weights lie in the node's filter, in floats. Either input_step or output_step is 1.
struct FilterView {
  int origin = 0;
  int y_step = 0;
  int x_step = 0;
  int input_step = 0;
  int output_step = 0;
  int group_step = 0;
};

struct Correlation {
  Window window;  // its pads may be negative, and its sizes zero
  int batch = 1;
  int groups = 1;
  int inputs = 1;   // channels of one group
  int outputs = 1;  // likewise
  FilterView filter;
  PixelGrid output;
  Address weights = nullptr;        // the node's filter
  bool has_finite_weights = false;  // as far as is known while planning
};

// A way to compute a correlation.
class CorrelationMethod {
 public:
  virtual ~CorrelationMethod() = default;
  // Rearranges the filter into packed_size floats. Uses no scratch.
  virtual void pack(const float* filter, float* packed, const Executor& executor) const = 0;
  // Also applies the epilogue's BiasAndClamp. `with_rest`, which needs `whole_pixels`, applies the rest of the epilogue
  // to each block too.
  virtual void run(const float* input, const float* packed, float* output, const Epilogue& epilogue, bool with_rest,
                   const Executor& executor) const = 0;

  int64_t packed_size = 0;
  int64_t local_size = 0;
  int tasks = 0;
  // Each task computes all the channels of its pixels.
  bool whole_pixels = true;
  // Whether a run may also read the unpacked filter.
  bool reads_weights = false;
};

std::unique_ptr<CorrelationMethod> make_direct_method(const Correlation& correlation);
std::unique_ptr<CorrelationMethod> make_winograd_method(const Correlation& correlation);

}  // namespace convlet::simd
