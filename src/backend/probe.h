// Where the back ends report to the tests. In the engine that ships these functions do nothing, and the link's
// optimiser removes the calls and what they guard. The engine for tests links the same object files with src/probe.
#pragma once

#include <string_view>

#include "graph/ops.h"

namespace convlet::probe {

// Whether this is the engine for tests. Code that only they need goes behind it.
bool is_linked();

// What tells apart the ways of computing one primitive.
enum class Choice {
  // Products
  Depthwise,
  Direct,
  InPlace,
  Narrow,
  Pooled,
  Prepacked,
  Sparse,
  Winograd,
  // Integer products
  Words,
  ShortSums,
  BytePairs,
  ByteQuads,
  SignedQuads,
  Requantized,
  Table,
  // Epilogues
  Bias,
  Clamp,
  Rest,
  RestApart,
  // Pools
  General,
  Halving,
  // Copies
  Blocks,
  Runs,
  Strided,
  // Sums
  Gathered,
  // The first node of a run
  Grouped,
};

// Adds to the description of the kernel that is being planned.
void note(Choice choice);

// Ends the description of one kernel or shader.
void note_planned(std::string_view backend, const Op& op, std::string_view shader_key = {});

}  // namespace convlet::probe
