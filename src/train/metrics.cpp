#include "train/metrics.h"

#include <algorithm>
#include <cmath>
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
Value negated_predictions(const Loss& loss, LossOperands& operands) {
  if (loss.is_binary()) return -less(0, operands.logits(loss.outputs[0]));
  // The smallest winning index is the largest of the negated ones.
  const ClassScores& scores = operands.class_scores(loss.outputs[0]);
  const std::vector<int> classes{scores.axis()};
  const Value wins = equal(scores.logits(), reduce(op::Reduction::Max, scores.logits(), classes));
  const Value indices = scores.along_classes(iota(*wins.graph, loss.classes));
  return reduce(op::Reduction::Max, select(wins, -indices, 1 - loss.classes), classes);
}

// The first loss whose predictions and targets are those of the one at `index`. They are counted only for that one.
size_t first_with_same_answers(std::span<const Loss> losses, size_t index) {
  const Loss& loss = losses[index];
  for (size_t first = 0; first < index && loss.classifies(); ++first) {
    const Loss& other = losses[first];
    if (other.classifies() && other.outputs == loss.outputs && other.targets == loss.targets &&
        other.is_binary() == loss.is_binary() && other.ignore_index == loss.ignore_index) {
      return first;
    }
  }
  return index;
}

void count_predictions(const Loss& loss, std::span<const float> negated, std::span<const float> targets,
                       LossTally& tally, std::span<double> confusion) {
  const bool is_binary = loss.is_binary();
  const int choices = is_binary ? 2 : loss.classes;
  const float ignored = loss.ignore_index ? static_cast<float>(*loss.ignore_index) : NAN;
  int counted = 0;
  int correct = 0;
  for (int i = 0; i < std::ssize(negated); ++i) {
    int truth = 0;
    if (loss.soft_targets && !is_binary) {
      const float* shares = &targets[static_cast<size_t>(i) * choices];
      truth = static_cast<int>(std::max_element(shares, shares + choices) - shares);
      if (loss.ignore_index && shares[truth] == 0) continue;
    } else {
      if (targets[i] == ignored) continue;
      truth = is_binary ? static_cast<int>(targets[i] > 0.5F) : static_cast<int>(targets[i]);
    }
    const float predicted = -negated[i];
    const int guess = predicted >= 0 && predicted < static_cast<float>(choices) ? static_cast<int>(predicted) : 0;
    ++counted;
    correct += guess == truth ? 1 : 0;
    const int table = is_binary ? i % loss.classes : 0;
    if (!confusion.empty()) ++confusion[(table * choices + truth) * choices + guess];
  }
  tally.correct += correct;
  tally.predictions += counted;
}

int add_output(Value value) {
  value.graph->outputs.push_back(value.id);
  return static_cast<int>(value.graph->outputs.size()) - 1;
}

std::span<const float> read_output(const Metrics::FinishedStep& step, int output) {
  return step.executable.output(step.run, output);
}

}  // namespace

MetricOutputs add_metric_outputs(std::span<const Loss> losses, size_t index, const BatchLoss& computed,
                                 LossOperands& operands) {
  MetricOutputs outputs{.mean = add_output(computed.mean), .fixed_count = computed.count.number};
  if (computed.count.value) outputs.count = add_output(computed.count.value);
  if (losses[index].classifies() && first_with_same_answers(losses, index) == index) {
    outputs.predictions = add_output(negated_predictions(losses[index], operands));
  }
  return outputs;
}

Metrics::Metrics(std::vector<Loss> losses, bool with_confusion) : losses_(std::move(losses)) {
  for (const Loss& loss : losses_) confusions_.emplace_back(with_confusion ? confusion_size(loss) : 0);
}

const std::vector<double>& Metrics::confusion(int loss) const {
  return confusions_.at(first_with_same_answers(losses_, loss));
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
    const LossTally& counted = tallies[first_with_same_answers(losses_, i)];
    tallies[i].correct = counted.correct;
    tallies[i].predictions = counted.predictions;
    if (outputs.predictions < 0) continue;
    count_predictions(loss, read_output(step, outputs.predictions), step.batch.target(loss.targets[0]), tallies[i],
                      confusions_[i]);
  }
}

}  // namespace convlet
