// Turns a convolution or its input gradient into correlations, and picks a method for each. The input gradient is a
// correlation of dy with the filter flipped and its channel axes swapped. At stride s it is s x s of them at stride 1,
// one for each phase of the input's pixels, so no zero is ever multiplied.
#include <numeric>

#include "backend/simd/correlation.h"
#include "backend/simd/filter_gradient.h"
#include "backend/simd/memory.h"
#include "backend/simd/pooled_gradient.h"
#include "backend/simd/routines/depthwise.h"
#include "backend/simd/winograd_tiles.h"

namespace convlet::simd {
namespace {

std::unique_ptr<CorrelationMethod> make_method(const Correlation& c) {
  return winograd_pays(c.window, c.batch, c.groups, c.inputs, c.outputs) ? make_winograd_method(c)
                                                                         : make_direct_method(c);
}

class ConvolutionKernel final : public Kernel {
 public:
  ConvolutionKernel(const std::vector<Correlation>& correlations, const Expression& epilogue, const Operands& operands)
      : input_(operands.in[0].address),
        filter_(operands.in[1].address),
        output_(operands.out[0].address),
        is_constant_(operands.in[1].constant != nullptr),
        epilogue_(epilogue, operands) {
    int64_t packed_size = 0;
    bool reads_weights = false;
    const bool is_finite = is_constant_ && are_finite(operands.in[1].constant, element_count(operands.in[1].shape));
    for (Correlation correlation : correlations) {
      correlation.weights = filter_;
      correlation.has_finite_weights = is_finite;
      methods_.push_back(make_method(correlation));
      packed_size += methods_.back()->packed_size;
      local_size = std::max(local_size, methods_.back()->local_size);
      reads_weights = reads_weights || methods_.back()->reads_weights;
    }
    with_rest_ = methods_.size() == 1 && methods_[0]->whole_pixels;
    epilogue_.note_parts(with_rest_ ? Choice::Rest : Choice::RestApart);
    last_work = {&epilogue_.rest, with_rest_ ? methods_[0]->tasks : epilogue_.rest.task_count()};
    holds_filter = is_constant_ && !reads_weights;
    if (is_constant_) {
      probe::note(Choice::Prepacked);
      packed_ = Memory(packed_size);
      pack(operands.in[1].constant, packed_.data(), Executor{});
    } else {
      shared_size = packed_size;
    }
  }

  void run(const Executor& executor) override {
    if (!is_constant_) pack(*filter_, executor.shared, executor);
    const float* packed = is_constant_ ? packed_.data() : executor.shared;
    for (const auto& method : methods_) {
      method->run(*input_, packed, *output_, epilogue_, with_rest_, executor);
      packed += method->packed_size;
    }
    if (!with_rest_) epilogue_.rest.run(executor);
  }

 private:
  void pack(const float* filter, float* packed, const Executor& executor) const {
    for (const auto& method : methods_) {
      method->pack(filter, packed, executor);
      packed += method->packed_size;
    }
  }

  Address input_;
  Address filter_;
  Address output_;
  bool is_constant_;  // the filter
  bool with_rest_;    // the tasks apply the rest of the epilogue, which otherwise takes a loop of its own
  Epilogue epilogue_;
  std::vector<std::unique_ptr<CorrelationMethod>> methods_;
  Memory packed_;
};

// The input positions phase, phase + stride, ... along one axis, as a window over dy. Its tap i is the convolution's
// tap last_tap - i * tap_step.
struct AxisPhase {
  WindowAxis window;
  int last_tap = 0;
  int tap_step = 0;

  AxisPhase(const WindowAxis& axis, int phase) {
    const int divisor = std::gcd(axis.stride, axis.dilation);
    window = {0, 1, axis.dilation / divisor, 0, axis.output, (axis.input - phase - 1) / axis.stride + 1};
    for (int tap = 0; tap < axis.size; ++tap) {
      const int distance = tap * axis.dilation - axis.pad - phase;
      if (distance % axis.stride != 0) continue;
      if (window.size++ > 0) tap_step = tap - last_tap;
      window.pad = distance / axis.stride;
      last_tap = tap;
    }
  }
};

}  // namespace

KernelPtr make_kernel(const op::Conv& op, const Operands& operands) {
  if (op.integers) return make_integer_convolution(op, operands);
  const Shape& filter = operands.in[1].shape;
  if (suits_depthwise_kernels(op.window, op.groups, filter))
    return make_depthwise_kernel(op.window, false, op.epilogue, operands);
  const int tap_size = filter[2] * filter[3];
  const int outputs = filter[3] / op.groups;
  Correlation correlation{op.window, operands.in[0].shape[0], op.groups, filter[2], outputs};
  flatten_pointwise(correlation.window, correlation.batch);
  correlation.filter = {0, filter[1] * tap_size, tap_size, filter[3], 1, outputs};
  correlation.output = PixelGrid::dense(correlation.window.y.output, correlation.window.x.output, filter[3]);
  return std::make_unique<ConvolutionKernel>(std::vector{correlation}, op.epilogue, operands);
}

KernelPtr make_kernel(const op::ConvInputGradient& op, const Operands& operands) {
  if (op.pool) return make_pooled_input_gradient(op, *op.pool, operands);
  const Shape& filter = operands.in[1].shape;
  if (suits_depthwise_kernels(op.window, op.groups, filter))
    return make_depthwise_kernel(op.window, true, op.epilogue, operands);
  const int tap_size = filter[2] * filter[3];
  const int inputs = filter[3] / op.groups;
  Window window = op.window;
  int batch = operands.in[0].shape[0];
  flatten_pointwise(window, batch);
  const PixelGrid dx = PixelGrid::dense(window.y.input, window.x.input, filter[2] * op.groups);
  const int phase_rows = std::min(window.y.stride, window.y.input);
  const int phase_columns = std::min(window.x.stride, window.x.input);
  std::vector<Correlation> correlations(phase_rows * phase_columns);
  for (int phase = 0; phase < phase_rows * phase_columns; ++phase) {
    const AxisPhase y(window.y, phase / phase_columns);
    const AxisPhase x(window.x, phase % phase_columns);
    const FilterView flipped{(y.last_tap * filter[1] + x.last_tap) * tap_size,
                             -y.tap_step * filter[1] * tap_size,
                             -x.tap_step * tap_size,
                             1,
                             filter[3],
                             inputs};
    const PixelGrid pixels{dx.at(0, phase / phase_columns, phase % phase_columns), dx.image_step,
                           phase_rows * dx.row_step, phase_columns * dx.column_step};
    correlations[phase] = {{y.window, x.window}, batch, op.groups, inputs, filter[2], flipped, pixels};
  }
  return std::make_unique<ConvolutionKernel>(correlations, op.epilogue, operands);
}

KernelPtr make_kernel(const op::ConvFilterGradient& op, const Operands& operands) {
  if (op.pool) return make_pooled_filter_gradient(op.window, *op.pool, operands);
  const Shape& filter = operands.out[0].shape;
  if (suits_depthwise_kernels(op.window, op.groups, filter)) return make_depthwise_filter_gradient(op.window, operands);
  if (filter[3] <= 3 && suits_window_sums(op, filter[2])) return make_narrow_filter_gradient(op.window, operands);
  return winograd_pays(op.window, operands.in[0].shape[0], op.groups, filter[2], filter[3])
             ? make_winograd_filter_gradient(op.window, operands)
             : make_direct_filter_gradient(op, operands);
}

}  // namespace convlet::simd
