// Everything that training changes, in host memory. Copies share their tensors, so keeping one costs little.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/ops.h"

namespace convlet {

// Sums for one loss over the samples of an epoch or an evaluation.
struct LossTally {
  double loss = 0;    // divided by `weight`, this is what the loss adds to the total loss
  double weight = 0;  // the number of elements that the loss averages, or the sum of their weights
  double correct = 0;
  double predictions = 0;
};

// How far training has come. With the seed, it decides every later shuffle, augmentation and dropout mask.
struct Cursor {
  int64_t step = 0;
  int64_t epoch = 0;
  int64_t position = 0;            // samples of this epoch that have been trained on
  std::vector<LossTally> tallies;  // by loss; may be empty before the epoch's first step
};

struct ParameterState {
  static constexpr int kMoments = 2;
  static constexpr int kTensors = 1 + kMoments;

  // The weights, then the optimiser's moments; a null moment is all zeros.
  std::array<Floats, kTensors> tensors;
  // The number of updates applied since the optimiser was reset. It is lower for a layer that was unfrozen later.
  int64_t update_count = 0;
};

struct Checkpoint {
  std::vector<ParameterState> parameters;
  Cursor cursor;
};

}  // namespace convlet
