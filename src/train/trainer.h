// Takes a session through data, batch by batch: to train, or, if the recipe has no optimiser, to evaluate.
//
// Nothing here waits. The caller alternates submit() and collect(), and returns to its event loop when neither
// advances. On a GPU several steps are in flight, and their losses arrive later, in order.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "train/batch.h"
#include "train/metrics.h"
#include "train/schedules.h"
#include "train/step_graph.h"

namespace convlet {

struct TrainerSettings {
  StepRecipe recipe;
  SampleFormat format;
  int batch_size = 1;
  // Whether a last batch of one sample joins the batch before it. Batch norm cannot take statistics from one value.
  bool joins_lone_sample = false;
  bool shuffle = false;
  uint32_t seed = 0;
  Schedule schedule;
  Augmentation augmentation;
};

// How far an evaluation has come, counting only the steps that were collected.
struct EvaluationProgress {
  Cursor cursor;
  Metrics metrics;
};

class Trainer {
 public:
  static constexpr int kMaxInFlight = 8;

  Trainer(Session& session, TrainerSettings settings);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  // Caches its compiled steps in the session, so that a series of short fits compiles only once.
  ~Trainer();

  // `source` holds the samples from position `first` of the epoch on. Steps start at the cursor's position.
  void set_data(std::unique_ptr<SampleSource> source, int64_t first);
  // Samples of that source that no step has taken yet.
  int remaining() const;

  // Compiles the next step if need be. False while its shaders compile.
  bool ready();
  // Starts a step, if one can start.
  bool submit();
  // Takes in the steps that have finished. Fails with DIVERGED at a training loss that is not finite.
  void collect();
  int in_flight() const { return in_flight_; }

  // The loss of each step that was collected since the last call.
  std::vector<float> take_losses();
  // When training, this is the session's cursor. An evaluation has its own.
  Cursor& cursor() { return *cursor_; }
  void end_epoch();
  double learning_rate() const;  // of the latest step
  const Metrics& metrics() const { return metrics_; }
  // When evaluating: lets a trainer on another session go on from here.
  EvaluationProgress progress() const;
  void resume(const EvaluationProgress& progress);
  // The executable of the next step, or of the latest one if the data are used up.
  Executable& executable() { return *compiled(next_batch_size()).executable; }

 private:
  struct CompiledStep {
    std::unique_ptr<Executable> executable;
    StepSignature signature;
    std::vector<Executable::Run> runs;  // one for each position in `ring_`
  };

  struct CompiledSteps : Session::CachedSteps {
    StepRecipe recipe;
    std::map<int, CompiledStep> by_batch_size;
    bool hold_weights = false;
  };

  // A step that has been submitted and not yet collected.
  struct PendingStep {
    CompiledStep* step = nullptr;
    Batch batch;
  };

  bool trains() const { return settings_.recipe.optimizer.has_value(); }
  int next_batch_size() const;
  CompiledStep& compiled(int batch_size);
  CompiledStep take_cached(int batch_size);
  void set_inputs(const PendingStep& pending);

  Session& session_;
  TrainerSettings settings_;
  Cursor own_cursor_;
  Cursor* cursor_;

  std::unique_ptr<SampleSource> source_;
  int64_t first_ = 0;
  std::vector<int> order_;

  std::unique_ptr<CompiledSteps> steps_ = std::make_unique<CompiledSteps>();
  std::vector<PendingStep> ring_;
  int oldest_ = 0;
  int in_flight_ = 0;
  std::vector<float> scalars_;
  uint32_t random_key_ = 0;
  std::vector<Bytes> inputs_;

  std::vector<float> losses_;
  Metrics metrics_;
};

}  // namespace convlet
