#include "train/class_losses.h"

namespace convlet {
namespace {

constexpr double kDiceSmoothing = 1;
// Keeps the logarithm of 1 - p finite where p has been rounded to 1.
constexpr double kLeastDoubt = 1e-12;

// The targets, with the shape and layout of the logits that they are compared with.
struct Truth {
  Value shares;  // all 0 where the target is ignored
  Value kept;    // 0 where the target is ignored, and else 1; empty if the loss ignores none
  Term count;    // of the targets that are kept

  Term masked(Term value) const { return kept ? Term(kept * value) : value; }
};

Truth truth_of(Value shares, Value kept, const Shape& target_shape) {
  return {shares, kept, kept ? Term(total(kept)) : Term(element_count(target_shape))};
}

Truth class_truth(const Loss& loss, LossOperands& operands, const ClassScores& scores) {
  const Shape shape = scores.index_shape();
  if (loss.soft_targets) {
    const Value shares = scores.arrange(operands.target(loss.targets.at(0), scores.given_shape()));
    return truth_of(shares, loss.ignore_index ? less(0, sum(shares, {scores.axis()})) : Value(), shape);
  }
  Value indices = operands.target(loss.targets.at(0), shape);
  Value kept;
  if (loss.ignore_index) {
    indices = select(equal(indices, *loss.ignore_index), -1, indices);
    kept = less(-1, indices);
  }
  return truth_of(equal(indices, scores.along_classes(iota(*indices.graph, loss.classes))), kept, shape);
}

Truth binary_truth(const Loss& loss, LossOperands& operands, const Shape& shape) {
  const Value targets = operands.target(loss.targets.at(0), shape);
  if (!loss.ignore_index) return truth_of(targets, {}, shape);
  const Value kept = 1 - equal(targets, *loss.ignore_index);
  return truth_of(targets * kept, kept, shape);
}

// A log-softmax over the two logits (0, z). The usual form with abs has a wrong gradient at z = 0.
Summands binary_cross_entropy(const Loss& loss, LossOperands& operands) {
  const Value z = operands.logits(loss.outputs.at(0));
  const Truth truth = binary_truth(loss, operands, z.shape());
  const Value largest = detach(maximum(z, 0));
  const Value log_sum = log(exp(-largest) + exp(z - largest));
  Value positive = truth.shares;
  if (loss.label_smoothing > 0) positive = positive * (1 - loss.label_smoothing) + loss.label_smoothing / 2;
  Value negative = 1 - positive;
  if (!loss.class_weights.empty()) {
    negative = negative * loss.class_weights[0];
    positive = positive * loss.class_weights[1];
  }
  const Value cost_of_yes = largest - z + log_sum;  // -log(p)
  const Value cost_of_no = largest + log_sum;       // -log(1 - p)
  if (loss.gamma > 0) {
    positive = positive * exp(cost_of_no * -loss.gamma);
    negative = negative * exp(cost_of_yes * -loss.gamma);
  }
  return {truth.masked(positive * cost_of_yes + negative * cost_of_no).value, truth.count};
}

// The classes lie along `axis`.
Summands dice_of(const Loss& loss, LossOperands& operands, Value predicted, const Truth& truth, int axis) {
  std::vector<int> others = axis_range(0, predicted.rank());
  others.erase(others.begin() + axis);
  const auto for_each_class = [&](Value values) { return sum(weigh_samples(loss, operands, values), others); };
  const Value overlap = for_each_class(predicted * truth.shares);
  const Value sizes = for_each_class(truth.masked(predicted) + truth.shares);
  const Value misses = 1 - (overlap * 2 + kDiceSmoothing) / (sizes + kDiceSmoothing);
  // With this count, an epoch's mean weighs each batch by the targets that it kept.
  return {misses * truth.count / loss.classes, truth.count};
}

}  // namespace

Summands cross_entropy(const Loss& loss, LossOperands& operands) {
  if (loss.is_binary()) return binary_cross_entropy(loss, operands);
  const ClassScores& scores = operands.class_scores(loss.outputs.at(0));
  const Truth truth = class_truth(loss, operands, scores);
  Term count = truth.count;
  Value share = truth.shares;
  if (loss.label_smoothing > 0) {
    share = share * (1 - loss.label_smoothing) + truth.masked(loss.label_smoothing / static_cast<float>(loss.classes));
  }
  if (!loss.class_weights.empty()) {
    const Value weights = scores.along_classes(constant(*share.graph, {loss.classes}, loss.class_weights));
    share = share * weights;
    // PyTorch divides by the weights of the true classes, but only where the targets are indices.
    if (!loss.soft_targets && loss.type == "crossEntropy") count = total(truth.shares * weights);
  }
  // (1 - p) to the power gamma. Pow is slower, and its gradient is not finite at 0 for a gamma under 1.
  if (loss.gamma > 0) share = share * exp(log(maximum(1 - exp(scores.log_shares()), kLeastDoubt)) * loss.gamma);
  return {-share * scores.log_shares(), count};
}

Summands dice(const Loss& loss, LossOperands& operands) {
  if (loss.is_binary()) {
    const Value z = operands.logits(loss.outputs.at(0));
    return dice_of(loss, operands, sigmoid(z), binary_truth(loss, operands, z.shape()), z.rank() - 1);
  }
  const ClassScores& scores = operands.class_scores(loss.outputs.at(0));
  return dice_of(loss, operands, exp(scores.log_shares()), class_truth(loss, operands, scores), scores.axis());
}

}  // namespace convlet
