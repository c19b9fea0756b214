#include "train/losses.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "graph/error.h"

namespace convlet {
namespace {

// The loss is the sum of `values`, whose first axis is the batch, divided by `count`.
struct Summands {
  Value values;
  Term count;
};

Value total(Value values) { return sum(values, axis_range(0, values.rank())); }

Summands averaged(Value values) { return {values, element_count(values.shape())}; }

Summands cross_entropy(const Loss& loss, LossOperands& operands) {
  const Value logits = operands.logits(loss.outputs.at(0));
  Graph& graph = *logits.graph;
  Shape shape = logits.shape();
  Term count = element_count(shape, 0, rank(shape) - 1);
  if (!loss.soft_targets) shape.back() = 1;
  const Value targets = operands.target(loss.targets.at(0), shape);
  const Value truth = loss.soft_targets ? targets : equal(targets, iota(graph, loss.classes));

  Value share = truth;
  if (loss.label_smoothing > 0) {
    share = share * (1 - loss.label_smoothing) + loss.label_smoothing / static_cast<float>(loss.classes);
  }
  if (!loss.class_weights.empty()) {
    const Value weights = constant(graph, {loss.classes}, loss.class_weights);
    share = share * weights;
    // PyTorch divides by the weights of the true classes, but only where the targets are indices.
    if (!loss.soft_targets) count = total(truth * weights);
  }
  return {-share * log_softmax(logits, logits.rank() - 1), count};
}

// A log-softmax over the two logits (0, z). The usual form with abs has a wrong gradient at z = 0.
Summands binary_cross_entropy(const Loss& loss, LossOperands& operands) {
  const Value z = operands.logits(loss.outputs.at(0));
  const Value targets = operands.target(loss.targets.at(0), z.shape());
  const Value largest = detach(maximum(z, 0));
  const Value log_sum = log(exp(-largest) + exp(z - largest));
  Value positive = loss.label_smoothing > 0 ? targets * (1 - loss.label_smoothing) + loss.label_smoothing / 2 : targets;
  Value negative = 1 - positive;
  if (!loss.class_weights.empty()) {
    negative = negative * loss.class_weights[0];
    positive = positive * loss.class_weights[1];
  }
  return averaged(positive * (largest - z + log_sum) + negative * (largest + log_sum));
}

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

struct LossType {
  std::string_view name;
  Summands (*write)(const Loss&, LossOperands&);
};

constexpr auto kTypes = std::to_array<LossType>({
    {"crossEntropy", cross_entropy},
    {"binaryCrossEntropy", binary_cross_entropy},
    {"mse", mean_squared_error},
    {"l1", mean_absolute_error},
});

}  // namespace

BatchLoss write_loss(const Loss& loss, LossOperands& operands) {
  const auto type = std::ranges::find(kTypes, loss.type, &LossType::name);
  expect(type != kTypes.end(), "the package names only known losses");
  auto [values, count] = type->write(loss, operands);
  if (loss.sample_weights) {
    Shape shape(values.rank(), 1);
    shape[0] = values.size(0);
    values = values * operands.target(*loss.sample_weights, shape);
  }
  // A batch whose classes all have the weight 0 has nothing to teach.
  const Term scale = count.value ? Term(select(less(0, count), 1 / count.value, 0)) : Term(1.0 / count.number);
  return {total(values * scale), count};
}

}  // namespace convlet
