#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "graph/error.h"
#include "train/sampling.h"
#include "train/streams.h"

namespace convlet {

Trainer::Trainer(Session& session, TrainerSettings settings)
    : session_(session),
      settings_(std::move(settings)),
      cursor_(trains() ? &session.cursor() : &own_cursor_),
      ring_(kMaxInFlight, {nullptr, Batch(settings_.format)}),
      metrics_(settings_.recipe.losses, !trains()) {
  steps_->recipe = settings_.recipe;
}

Trainer::~Trainer() {
  if (!trains()) return;
  session_.confirm_commit();
  // Read-backs hold buffers on the device, and cost little to make.
  for (auto& [batch_size, step] : steps_->by_batch_size) step.runs.clear();
  session_.cached_steps() = steps_->hold_weights ? nullptr : std::move(steps_);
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

// Empty unless the previous trainer had the same recipe, and the parameters of each group still have equal numbers of
// updates.
Trainer::CompiledStep Trainer::take_cached(int batch_size) {
  auto* previous = static_cast<CompiledSteps*>(session_.cached_steps().get());
  if (previous == nullptr || previous->recipe != settings_.recipe) return {};
  for (const ParameterGroup& group : previous->by_batch_size[batch_size].signature.groups) {
    for (const int parameter : group.parameters) {
      if (session_.update_count(parameter) != session_.update_count(group.parameters[0])) return {};
    }
  }
  return std::move(previous->by_batch_size[batch_size]);
}

Trainer::CompiledStep& Trainer::compiled(int batch_size) {
  const MemoryScope scope(session_.network().memory());
  CompiledStep& entry = steps_->by_batch_size[batch_size];
  if (!entry.executable) entry = take_cached(batch_size);
  if (!entry.executable) {
    StepGraph step = build_step(session_, settings_.recipe, batch_size);
    steps_->hold_weights = step.holds_weights;
    entry = {session_.compile(step.graph), std::move(step.signature)};
  }
  while (entry.runs.size() < kMaxInFlight) entry.runs.push_back(entry.executable->make_run());
  return entry;
}

bool Trainer::ready() { return executable().ready(); }

bool Trainer::submit() {
  const MemoryScope scope(session_.network().memory());
  if (remaining() == 0 || !ready()) return false;
  const int count = next_batch_size();
  CompiledStep& step = compiled(count);
  if (in_flight_ == kMaxInFlight || (in_flight_ > 0 && step.executable->is_split())) return false;

  // When no step is pending the ring restarts, so that a back end which finishes at once reuses one batch in its cache.
  if (in_flight_ == 0) oldest_ = 0;
  const int place = (oldest_ + in_flight_) % kMaxInFlight;
  PendingStep& pending = ring_[place];
  pending.step = &step;
  pending.batch.fill(*source_, std::span(order_).subspan(cursor_->position - first_, count));
  if (settings_.augmentation.warps()) {
    pending.batch.augment(settings_.augmentation, stream_key(settings_.seed, Stream::Augmentation, cursor_->step));
  }
  if (settings_.augmentation.mixup > 0) {
    pending.batch.mix(settings_.augmentation.mixup, stream_key(settings_.seed, Stream::Mixup, cursor_->step));
  }
  set_inputs(pending);
  step.executable->start(step.runs[place], inputs_);

  ++in_flight_;
  ++cursor_->step;
  cursor_->position += count;
  for (const ParameterGroup& group : step.signature.groups) {
    for (const int parameter : group.parameters) ++session_.update_count(parameter);
  }
  return true;
}

// In the order that StepSignature gives.
void Trainer::set_inputs(const PendingStep& pending) {
  const StepSignature& signature = pending.step->signature;
  inputs_.clear();
  scalars_.resize(3 * signature.groups.size());
  size_t used = 0;
  const auto add = [&](std::initializer_list<float> values) {
    std::copy(values.begin(), values.end(), &scalars_[used]);
    inputs_.push_back(std::as_bytes(std::span(scalars_).subspan(used, values.size())));
    used += values.size();
  };
  for (int index = 0; index < std::ssize(settings_.recipe.feeds); ++index)
    inputs_.push_back(pending.batch.input(index));
  random_key_ = stream_key(settings_.seed, Stream::Dropout, cursor_->step);
  inputs_.push_back(std::as_bytes(std::span(&random_key_, 1)));
  for (const int index : signature.targets) inputs_.push_back(std::as_bytes(pending.batch.target(index)));

  const std::optional<Optimizer>& optimizer = settings_.recipe.optimizer;
  if (!optimizer) return;
  const double rate = scheduled_rate(settings_.schedule, optimizer->learning_rate, cursor_->step);
  for (const auto& [parameters, multiple] : signature.groups) {
    const StepFactors<float> factors = step_factors(*optimizer, rate * multiple, session_.update_count(parameters[0]));
    for (const float factor : {factors.rate, factors.correction, factors.shrink}) add({factor});
  }
}

void Trainer::collect() {
  while (in_flight_ > 0) {
    const PendingStep& pending = ring_[oldest_];
    Executable& executable = *pending.step->executable;
    Executable::Run& run = pending.step->runs[oldest_];
    if (!executable.poll(run)) return;
    const Metrics::FinishedStep finished{executable, run, pending.step->signature.metrics, pending.batch};
    const float loss = metrics_.total_loss(finished);
    if (trains() && !std::isfinite(loss)) {
      fail("DIVERGED", "the loss became ", std::isnan(loss) ? "NaN" : "infinite", " at step ",
           cursor_->step - in_flight_, executable.nan_report().empty() ? "" : "; ", executable.nan_report());
    }
    losses_.push_back(loss);
    metrics_.add(finished, cursor_->tallies);
    oldest_ = (oldest_ + 1) % kMaxInFlight;
    --in_flight_;
  }
}

std::vector<float> Trainer::take_losses() {
  std::vector<float> taken = losses_;
  losses_.clear();  // keeps its capacity, so that steps do not allocate
  return taken;
}

EvaluationProgress Trainer::progress() const {
  Cursor collected = *cursor_;
  collected.step -= in_flight_;
  for (int i = 0; i < in_flight_; ++i) collected.position -= ring_[(oldest_ + i) % kMaxInFlight].batch.count();
  return {collected, metrics_};
}

void Trainer::resume(const EvaluationProgress& progress) {
  *cursor_ = progress.cursor;
  metrics_ = progress.metrics;
}

void Trainer::end_epoch() { *cursor_ = {cursor_->step, cursor_->epoch + 1}; }

double Trainer::learning_rate() const {
  const std::optional<Optimizer>& optimizer = settings_.recipe.optimizer;
  return optimizer ? scheduled_rate(settings_.schedule, optimizer->learning_rate, cursor_->step - 1) : 0;
}

}  // namespace convlet
