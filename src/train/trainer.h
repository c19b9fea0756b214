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
struct Standing {
  Cursor cursor;
  Metrics metrics;
};

class Trainer {
 public:
  static constexpr int kMaxInFlight = 8;

  Trainer(Session& session, TrainerSettings settings);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  // Leaves its steps with the session, so that a series of short fits compiles only once.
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
  // The session's when training; this trainer's own when evaluating.
  Cursor& cursor() { return *cursor_; }
  void end_epoch();
  double learning_rate() const;  // of the latest step
  const Metrics& metrics() const { return metrics_; }
  // When evaluating: lets a trainer on another session go on from here.
  Standing standing() const;
  void resume(const Standing& standing);
  // The next step's, or the latest one's at the end of the data.
  Executable& executable() { return *compiled(next_batch_size()).executable; }

 private:
  struct Compiled {
    std::unique_ptr<Executable> executable;
    StepSignature signature;
    std::vector<Executable::Run> runs;  // by place in the ring
  };

  struct Steps : Session::Leftover {
    StepRecipe recipe;
    std::map<int, Compiled> by_batch_size;
    bool hold_weights = false;
  };

  // A step in flight.
  struct Flight {
    Compiled* step = nullptr;
    Batch batch;
  };

  bool trains() const { return settings_.recipe.optimizer.has_value(); }
  int next_batch_size() const;
  Compiled& compiled(int batch_size);
  Compiled inherited(int batch_size);
  void set_inputs(const Flight& flight);

  Session& session_;
  TrainerSettings settings_;
  Cursor own_cursor_;
  Cursor* cursor_;

  std::unique_ptr<SampleSource> source_;
  int64_t first_ = 0;
  std::vector<int> order_;

  std::unique_ptr<Steps> steps_ = std::make_unique<Steps>();
  std::vector<Flight> ring_;
  int oldest_ = 0;
  int in_flight_ = 0;
  std::vector<float> scalars_;
  uint32_t random_key_ = 0;
  std::vector<Bytes> inputs_;

  std::vector<float> losses_;
  Metrics metrics_;
};

}  // namespace convlet
