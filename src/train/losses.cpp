#include "train/losses.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "graph/error.h"
#include "train/class_losses.h"
#include "train/detection_loss.h"
#include "train/formula_loss.h"

namespace convlet {
namespace {

Value error_of(const Loss& loss, LossOperands& operands) {
  const Value output = operands.output(loss.outputs.at(0));
  return output - operands.target(loss.targets.at(0), output.shape());
}

Summands mean_squared_error(const Loss& loss, LossOperands& operands) {
  const Value error = error_of(loss, operands);
  return averaged(error * error);
}

Summands mean_absolute_error(const Loss& loss, LossOperands& operands) {
  return averaged(abs(error_of(loss, operands)));
}

// The clamped error is both the factor that gives the two branches, and their gradient.
Summands huber(const Loss& loss, LossOperands& operands) {
  const Value error = error_of(loss, operands);
  const Value slope = detach(clamp(error, -loss.delta, loss.delta));
  return averaged(slope * (error - slope * 0.5));
}

struct LossType {
  std::string_view name;
  Summands (*write)(const Loss&, LossOperands&);
};

constexpr auto kTypes = std::to_array<LossType>({
    {"crossEntropy", cross_entropy},
    {"binaryCrossEntropy", cross_entropy},
    {"focal", cross_entropy},
    {"dice", dice},
    {"custom", formula_loss},
    {"huber", huber},
    {"detection", detection_loss},
    {"mse", mean_squared_error},
    {"l1", mean_absolute_error},
});

}  // namespace

Value total(Value values) { return sum(values, axis_range(0, values.rank())); }

Summands averaged(Value values) { return {values, element_count(values.shape())}; }

Value weigh_samples(const Loss& loss, LossOperands& operands, Value values) {
  if (!loss.sample_weights) return values;
  Shape shape(values.rank(), 1);
  shape[0] = values.size(0);
  return values * operands.target(*loss.sample_weights, shape);
}

BatchLoss write_loss(const Loss& loss, LossOperands& operands) {
  const auto type = std::ranges::find(kTypes, loss.type, &LossType::name);
  expect(type != kTypes.end(), "the package names only known losses");
  auto [values, count] = type->write(loss, operands);
  if (type->write != dice) values = weigh_samples(loss, operands, values);
  // A batch has nothing to teach if all its targets are ignored, or all its classes have the weight 0.
  const Term scale = count.value ? Term(select(less(0, count), 1 / count.value, 0)) : Term(1.0 / count.number);
  return {total(values * scale), count};
}

}  // namespace convlet
