#include "train/losses.h"

#include <algorithm>

namespace convlet {
namespace {

// Terms whose sum over the classes is the loss.
Value cross_entropy(const Loss& loss, Value logits, Value targets, Value scale) {
  Graph& graph = *logits.graph;
  Value share = loss.soft_targets ? targets : equal(targets, iota(graph, loss.classes));
  if (loss.label_smoothing > 0)
    share = share * (1 - loss.label_smoothing) + loss.label_smoothing / static_cast<float>(loss.classes);
  if (!loss.class_weights.empty()) share = share * constant(graph, {loss.classes}, loss.class_weights);
  return -(share * scale) * log_softmax(logits, logits.rank() - 1);
}

// A log-softmax over the two logits (0, z). The usual form with abs has a wrong gradient at z = 0.
Value binary_cross_entropy(const Loss& loss, Value z, Value targets) {
  const Value largest = detach(maximum(z, 0));
  const Value log_sum = log(exp(-largest) + exp(z - largest));
  Value positive = loss.label_smoothing > 0 ? targets * (1 - loss.label_smoothing) + loss.label_smoothing / 2 : targets;
  Value negative = 1 - positive;
  if (!loss.class_weights.empty()) {
    negative = negative * loss.class_weights[0];
    positive = positive * loss.class_weights[1];
  }
  return positive * (largest - z + log_sum) + negative * (largest + log_sum);
}

Value loss_terms(const Loss& loss, Value scores, Value targets, Value scale) {
  if (loss.kind == Loss::Kind::CrossEntropy) return cross_entropy(loss, scores, targets, scale);
  if (loss.kind == Loss::Kind::BinaryCrossEntropy) return binary_cross_entropy(loss, scores, targets) * scale;
  const Value error = scores - targets;
  return (loss.kind == Loss::Kind::MeanSquared ? error * error : abs(error)) * scale;
}

}  // namespace

Shape target_shape(const Loss& loss, Shape scores) {
  if (loss.kind == Loss::Kind::CrossEntropy && !loss.soft_targets) scores.back() = 1;
  return scores;
}

Value loss_value(const Loss& loss, Value scores, Value targets, Value scale) {
  return sum(loss_terms(loss, scores, targets, scale), axis_range(0, scores.rank()));
}

double batch_weight(const Loss& loss, std::span<const float> targets) {
  if (loss.kind != Loss::Kind::CrossEntropy || loss.soft_targets || loss.class_weights.empty()) {
    return static_cast<double>(targets.size()) / loss.targets_per_prediction();
  }
  double weight = 0;
  for (const float target : targets) weight += loss.class_weights[static_cast<int>(target)];
  return weight;
}

Value negated_predictions(const Loss& loss, Value logits) {
  if (loss.kind == Loss::Kind::BinaryCrossEntropy) return -less(0, logits);
  // The smallest winning index, as the largest of the negated ones.
  const std::vector<int> last{logits.rank() - 1};
  const Value wins = equal(logits, reduce(op::Reduction::Max, logits, last));
  return reduce(op::Reduction::Max, select(wins, -iota(*logits.graph, loss.classes), 1 - loss.classes), last);
}

int true_class(const Loss& loss, std::span<const float> targets, int prediction) {
  if (loss.kind == Loss::Kind::BinaryCrossEntropy) return targets[prediction] > 0.5F ? 1 : 0;
  if (!loss.soft_targets) return static_cast<int>(targets[prediction]);
  const auto shares = targets.subspan(static_cast<size_t>(prediction) * loss.classes, loss.classes);
  return static_cast<int>(std::max_element(shares.begin(), shares.end()) - shares.begin());
}

}  // namespace convlet
