#include "train/optimizers.h"

#include <cmath>

namespace convlet {
namespace {

// Wasm cannot flush denormals, and a moment that decays without gradient would sink into them and slow every step.
constexpr double kNegligible = 1e-30;

Value flushed(Value moment) { return select(less(abs(moment), kNegligible), 0, moment); }

Value mean_square(const Optimizer& optimizer, Value old, Value gradient) {
  const Value square = old * optimizer.decay + gradient * gradient * (1 - optimizer.decay);
  return select(less(square, kNegligible), 0, square);
}

}  // namespace

StepFactors<float> step_factors(const Optimizer& optimizer, double rate, int64_t update_count) {
  if (optimizer.kind != Optimizer::Kind::Adam && optimizer.kind != Optimizer::Kind::AdamW) {
    return {static_cast<float>(rate), 1, 1};
  }
  const auto count = static_cast<double>(update_count + 1);
  return {static_cast<float>(rate / (1 - std::pow(optimizer.momentum, count))),
          static_cast<float>(1 / std::sqrt(1 - std::pow(optimizer.decay, count))),
          static_cast<float>(1 - rate * optimizer.weight_decay)};
}

void clip_gradients(const Optimizer& optimizer, std::vector<Value>& gradients) {
  Value squares;
  for (Value& gradient : gradients) {
    if (!gradient) continue;
    if (optimizer.clip_value > 0) gradient = clamp(gradient, -optimizer.clip_value, optimizer.clip_value);
    if (optimizer.clip_norm == 0) continue;
    const Value part = reshape(sum(gradient * gradient, axis_range(0, gradient.rank())), {});
    squares = squares ? squares + part : part;
  }
  if (!squares) return;
  const Value factor = minimum(optimizer.clip_norm / (sqrt(squares) + 1e-6), 1);
  for (Value& gradient : gradients) {
    if (gradient) gradient = gradient * factor;
  }
}

std::array<Value, 3> optimize(const Optimizer& optimizer, Value weights, Value gradient,
                              const std::function<Value(int)>& moment, const StepFactors<Value>& factors) {
  using Kind = Optimizer::Kind;
  if (optimizer.weight_decay > 0) {
    if (optimizer.kind == Kind::AdamW) {
      weights = weights * factors.shrink;
    } else {
      gradient = gradient + weights * optimizer.weight_decay;
    }
  }

  Value mean;
  Value square;
  Value direction = gradient;
  if (optimizer.kind == Kind::Adam || optimizer.kind == Kind::AdamW) {
    mean = flushed(moment(1) * optimizer.momentum + gradient * (1 - optimizer.momentum));
    square = mean_square(optimizer, moment(2), gradient);
    direction = mean / (sqrt(square) * factors.correction + optimizer.epsilon);
  } else {
    if (optimizer.kind == Kind::RmsProp) {
      square = mean_square(optimizer, moment(2), gradient);
      direction = gradient / (sqrt(square) + optimizer.epsilon);
    }
    if (optimizer.momentum > 0) {
      mean = flushed(moment(1) * optimizer.momentum + direction);
      direction = optimizer.nesterov ? direction + mean * optimizer.momentum : mean;
    }
  }
  return {weights - direction * factors.rate, mean, square};
}

}  // namespace convlet
