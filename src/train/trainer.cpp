#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "graph/error.h"
#include "train/sampling.h"
#include "train/streams.h"

namespace convlet {
namespace {

// A confusion matrix past this many classes would take more than 32 MB, and is left out.
constexpr int kMaxConfusionClasses = 2048;

}  // namespace

Trainer::Trainer(Session& session, TrainerSettings settings)
    : session_(session),
      settings_(std::move(settings)),
      cursor_(trains() ? &session.cursor() : &own_cursor_),
      ring_(kMaxInFlight, {nullptr, Batch(settings_.format)}) {
  steps_->recipe = settings_.recipe;
  const Loss& loss = settings_.recipe.loss;
  if (trains()) return;
  if (loss.kind == Loss::Kind::BinaryCrossEntropy) {
    confusion_.resize(static_cast<size_t>(loss.classes) * 4);
  } else if (loss.kind == Loss::Kind::CrossEntropy && loss.classes <= kMaxConfusionClasses) {
    confusion_.resize(static_cast<size_t>(loss.classes) * loss.classes);
  }
}

Trainer::~Trainer() {
  if (!trains()) return;
  // Read-backs hold buffers on the device, and cost little to make.
  for (auto& [batch_size, step] : steps_->by_batch_size) step.runs.clear();
  session_.leftover() = steps_->hold_weights ? nullptr : std::move(steps_);
}

void Trainer::set_data(std::unique_ptr<SampleSource> source, int64_t first) {
  source_ = std::move(source);
  first_ = first;
  order_.resize(source_->count());
  std::iota(order_.begin(), order_.end(), 0);
  if (settings_.shuffle) {
    shuffle(order_,
            derive_key(stream_key(settings_.seed, Stream::Shuffle, cursor_->epoch), static_cast<uint32_t>(first)));
  }
}

int Trainer::remaining() const {
  return static_cast<int>(std::clamp<int64_t>(first_ + std::ssize(order_) - cursor_->position, 0, std::ssize(order_)));
}

int Trainer::next_batch_size() const {
  const int left = remaining() > 0 || order_.empty() ? remaining() : static_cast<int>(order_.size());
  if (settings_.joins_lone_sample && left == settings_.batch_size + 1) return left;
  return left > 0 ? std::min(left, settings_.batch_size) : settings_.batch_size;
}

// Empty unless the previous trainer had the same recipe, and each of its cohorts still has one age.
Trainer::Compiled Trainer::inherited(int batch_size) {
  auto* previous = dynamic_cast<Steps*>(session_.leftover().get());
  if (previous == nullptr || previous->recipe != settings_.recipe) return {};
  const auto& cohorts = previous->by_batch_size[batch_size].cohorts;
  for (const std::vector<int>& cohort : cohorts) {
    for (const int parameter : cohort) {
      if (session_.age(parameter) != session_.age(cohort[0])) return {};
    }
  }
  return std::move(previous->by_batch_size[batch_size]);
}

Trainer::Compiled& Trainer::compiled(int batch_size) {
  Compiled& entry = steps_->by_batch_size[batch_size];
  if (!entry.executable) entry = inherited(batch_size);
  if (!entry.executable) {
    StepGraph step = build_step(session_, settings_.recipe, batch_size);
    steps_->hold_weights = step.holds_weights;
    entry = {session_.compile(step.graph), std::move(step.cohorts)};
  }
  while (entry.runs.size() < kMaxInFlight) entry.runs.push_back(entry.executable->make_run());
  inputs_.resize(StepGraph::kFirstFactor + 3 * entry.cohorts.size());
  scalars_.resize(inputs_.size() + 2);
  return entry;
}

bool Trainer::ready() { return executable().ready(); }

bool Trainer::submit() {
  if (remaining() == 0 || !ready()) return false;
  const int count = next_batch_size();
  Compiled& step = compiled(count);
  if (in_flight_ == kMaxInFlight || (in_flight_ > 0 && step.executable->is_split())) return false;

  // An idle ring starts over, so that a back end that finishes at once keeps using one warm batch.
  if (in_flight_ == 0) oldest_ = 0;
  const int place = (oldest_ + in_flight_) % kMaxInFlight;
  Flight& flight = ring_[place];
  flight.step = &step;
  flight.batch.fill(*source_, std::span(order_).subspan(cursor_->position - first_, count));
  if (settings_.augmentation.is_active()) {
    flight.batch.augment(settings_.augmentation, stream_key(settings_.seed, Stream::Augmentation, cursor_->step));
  }
  flight.weight = batch_weight(settings_.recipe.loss, flight.batch.targets());
  set_inputs(flight);
  step.executable->start(step.runs[place], inputs_);

  ++in_flight_;
  ++cursor_->step;
  cursor_->position += count;
  for (const std::vector<int>& cohort : step.cohorts) {
    for (const int parameter : cohort) ++session_.age(parameter);
  }
  return true;
}

void Trainer::set_inputs(const Flight& flight) {
  size_t used = 0;
  const auto set = [&](size_t input, std::initializer_list<float> values) {
    std::copy(values.begin(), values.end(), &scalars_[used]);
    inputs_[input] = {std::span(scalars_).subspan(used, values.size()), {}};
    used += values.size();
  };
  const uint32_t key = stream_key(settings_.seed, Stream::Dropout, cursor_->step);
  inputs_[StepGraph::kSamples] = flight.batch.inputs();
  inputs_[StepGraph::kTargets] = {flight.batch.targets(), {}};
  set(StepGraph::kRandomKey, {static_cast<float>(key >> 16), static_cast<float>(key & 0xffffU)});
  // A batch whose classes all have the weight 0 has nothing to teach.
  set(StepGraph::kLossScale, {flight.weight > 0 ? static_cast<float>(1 / flight.weight) : 0});

  const std::optional<Optimizer>& optimizer = settings_.recipe.optimizer;
  if (!optimizer) return;
  const double rate = scheduled_rate(settings_.schedule, optimizer->learning_rate, cursor_->step);
  size_t input = StepGraph::kFirstFactor;
  for (const std::vector<int>& cohort : flight.step->cohorts) {
    const StepFactors<float> factors = step_factors(*optimizer, rate, session_.age(cohort[0]));
    for (const float factor : {factors.rate, factors.correction, factors.shrink}) set(input++, {factor});
  }
}

void Trainer::collect() {
  while (in_flight_ > 0) {
    const Flight& flight = ring_[oldest_];
    Executable& executable = *flight.step->executable;
    Executable::Run& run = flight.step->runs[oldest_];
    if (!executable.poll(run)) return;
    const float loss = executable.output(run, StepGraph::kLoss)[0];
    if (trains() && !std::isfinite(loss)) {
      fail("DIVERGED", "the loss became ", std::isnan(loss) ? "NaN" : "infinite", " at step ",
           cursor_->step - in_flight_, executable.nan_report().empty() ? "" : "; ", executable.nan_report());
    }
    losses_.push_back(loss);
    cursor_->tally.loss += loss * flight.weight;
    cursor_->tally.weight += flight.weight;
    if (settings_.recipe.loss.classifies()) count_predictions(flight, executable.output(run, StepGraph::kPredictions));
    oldest_ = (oldest_ + 1) % kMaxInFlight;
    --in_flight_;
  }
}

void Trainer::count_predictions(const Flight& flight, std::span<const float> negated) {
  const Loss& loss = settings_.recipe.loss;
  const bool is_binary = loss.kind == Loss::Kind::BinaryCrossEntropy;
  const int choices = is_binary ? 2 : loss.classes;
  for (int i = 0; i < std::ssize(negated); ++i) {
    const int truth = true_class(loss, flight.batch.targets(), i);
    const float predicted = -negated[i];
    const int guess = predicted >= 0 && predicted < static_cast<float>(choices) ? static_cast<int>(predicted) : 0;
    cursor_->tally.correct += guess == truth ? 1 : 0;
    const int table = is_binary ? i % loss.classes : 0;
    if (!confusion_.empty()) ++confusion_[(table * choices + truth) * choices + guess];
  }
  cursor_->tally.predictions += static_cast<double>(negated.size());
}

std::vector<float> Trainer::take_losses() {
  std::vector<float> taken = losses_;
  losses_.clear();  // keeps its capacity, so that steps do not allocate
  return taken;
}

Standing Trainer::standing() const {
  Cursor collected = *cursor_;
  collected.step -= in_flight_;
  for (int i = 0; i < in_flight_; ++i) {
    collected.position -=
        std::ssize(ring_[(oldest_ + i) % kMaxInFlight].batch.targets()) / settings_.format.target_size;
  }
  return {collected, confusion_};
}

void Trainer::resume(const Standing& standing) {
  *cursor_ = standing.cursor;
  confusion_ = standing.confusion;
}

void Trainer::end_epoch() { *cursor_ = {cursor_->step, cursor_->epoch + 1}; }

double Trainer::learning_rate() const {
  const std::optional<Optimizer>& optimizer = settings_.recipe.optimizer;
  return optimizer ? scheduled_rate(settings_.schedule, optimizer->learning_rate, cursor_->step - 1) : 0;
}

}  // namespace convlet
