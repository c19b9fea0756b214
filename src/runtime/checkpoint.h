// Everything that training changes, in host memory. Copies share their tensors, so keeping one costs little.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/ops.h"

namespace convlet {

// Sums for one loss over the samples of an epoch or an evaluation.
struct Tally {
  double loss = 0;    // divided by `weight`, this is the loss's part of the total
  double weight = 0;  // what the loss is a mean over
  double correct = 0;
  double predictions = 0;
};

// How far training has come. With the seed, it decides every later shuffle, augmentation and dropout mask.
struct Cursor {
  int64_t step = 0;
  int64_t epoch = 0;
  int64_t position = 0;        // samples of this epoch that have been trained on
  std::vector<Tally> tallies;  // by loss; may be empty before the epoch's first step
};

struct ParameterState {
  static constexpr int kMoments = 2;
  static constexpr int kTensors = 1 + kMoments;

  // The weights, then the optimiser's moments; a null moment is all zeros.
  std::array<Floats, kTensors> tensors;
  // How many updates the moments have seen. A layer that thaws late is younger than the rest.
  int64_t age = 0;
};

struct Checkpoint {
  std::vector<ParameterState> parameters;
  Cursor cursor;
};

}  // namespace convlet
