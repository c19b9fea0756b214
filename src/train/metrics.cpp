#include "train/metrics.h"

#include <algorithm>
#include <utility>

namespace convlet {
namespace {

// A confusion matrix past this many classes would take more than 32 MB, and is left out.
constexpr int kMaxConfusionClasses = 2048;

size_t confusion_size(const Loss& loss) {
  const auto classes = static_cast<size_t>(loss.classes);
  if (loss.is_binary()) return classes * 4;
  return loss.classifies() && loss.classes <= kMaxConfusionClasses ? classes * classes : 0;
}

// Minus the class of each prediction, the first among equals. The sign is changed back on the host, because doing so
// in the graph would cost a GPU one more draw.
Value negated_predictions(const Loss& loss, Value logits) {
  if (loss.is_binary()) return -less(0, logits);
  // The smallest winning index is the largest of the negated ones.
  const std::vector<int> last{logits.rank() - 1};
  const Value wins = equal(logits, reduce(op::Reduction::Max, logits, last));
  return reduce(op::Reduction::Max, select(wins, -iota(*logits.graph, loss.classes), 1 - loss.classes), last);
}

int true_class(const Loss& loss, std::span<const float> targets, int prediction) {
  if (loss.is_binary()) return targets[prediction] > 0.5F ? 1 : 0;
  if (!loss.soft_targets) return static_cast<int>(targets[prediction]);
  const auto shares = targets.subspan(static_cast<size_t>(prediction) * loss.classes, loss.classes);
  return static_cast<int>(std::max_element(shares.begin(), shares.end()) - shares.begin());
}

void count_predictions(const Loss& loss, std::span<const float> negated, std::span<const float> targets,
                       LossTally& tally, std::span<double> confusion) {
  const bool is_binary = loss.is_binary();
  const int choices = is_binary ? 2 : loss.classes;
  for (int i = 0; i < std::ssize(negated); ++i) {
    const int truth = true_class(loss, targets, i);
    const float predicted = -negated[i];
    const int guess = predicted >= 0 && predicted < static_cast<float>(choices) ? static_cast<int>(predicted) : 0;
    tally.correct += guess == truth ? 1 : 0;
    const int table = is_binary ? i % loss.classes : 0;
    if (!confusion.empty()) ++confusion[(table * choices + truth) * choices + guess];
  }
  tally.predictions += static_cast<double>(negated.size());
}

int add_output(Value value) {
  value.graph->outputs.push_back(value.id);
  return static_cast<int>(value.graph->outputs.size()) - 1;
}

std::span<const float> read_output(const Metrics::FinishedStep& step, int output) {
  return step.executable.output(step.run, output);
}

}  // namespace

MetricOutputs add_metric_outputs(const Loss& loss, const BatchLoss& computed, LossOperands& operands) {
  MetricOutputs outputs{.mean = add_output(computed.mean), .fixed_count = computed.count.number};
  if (computed.count.value) outputs.count = add_output(computed.count.value);
  if (loss.classifies()) outputs.predictions = add_output(negated_predictions(loss, operands.logits(loss.outputs[0])));
  return outputs;
}

Metrics::Metrics(std::vector<Loss> losses, bool with_confusion) : losses_(std::move(losses)) {
  for (const Loss& loss : losses_) confusions_.emplace_back(with_confusion ? confusion_size(loss) : 0);
}

float Metrics::total_loss(const FinishedStep& step) const {
  float total = 0;
  for (size_t i = 0; i < losses_.size(); ++i) total += losses_[i].weight * read_output(step, step.outputs[i].mean)[0];
  return total;
}

void Metrics::add(const FinishedStep& step, std::vector<LossTally>& tallies) {
  tallies.resize(losses_.size());
  for (size_t i = 0; i < losses_.size(); ++i) {
    const Loss& loss = losses_[i];
    const MetricOutputs& outputs = step.outputs[i];
    const double count = outputs.count < 0 ? outputs.fixed_count : read_output(step, outputs.count)[0];
    tallies[i].loss += count * loss.weight * read_output(step, outputs.mean)[0];
    tallies[i].weight += count;
    if (outputs.predictions < 0) continue;
    count_predictions(loss, read_output(step, outputs.predictions), step.batch.target(loss.targets[0]), tallies[i],
                      confusions_[i]);
  }
}

}  // namespace convlet
