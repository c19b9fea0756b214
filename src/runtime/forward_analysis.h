// Shapes, work and memory of a forward pass, found without running it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/feed.h"
#include "runtime/logits.h"
#include "runtime/network.h"
#include "runtime/receptive_field.h"

namespace convlet {

struct ForwardAnalysis {
  std::map<std::string, Shape> shapes;  // by tensor
  std::map<std::string, double> flops;  // by node
  int64_t working_bytes = 0;            // on the CPU, without kernels' scratch
  Graph graph;                          // fused, with parameters as variables
  // The names of the nodes that end the first stage of a run, if it has several. All else is then of that stage alone.
  std::vector<std::string> blocked;
};

ForwardAnalysis analyze_forward(const Network& network, const std::vector<Feed>& feeds);

// The shape of Forward::logits for the first output.
Shape logits_shape(const Network& network, const Feed& feed);

// What an output ends in, for the model's own input shapes. Where those are not known, any Softmax counts.
ClosingActivation closing_activation(const Network& network, const std::string& output);

// The receptive field of the first output, along an axis that it shares with the input.
ReceptiveField receptive_field(const Network& network, const Feed& feed, int axis);

}  // namespace convlet
