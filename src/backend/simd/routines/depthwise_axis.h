// What the depthwise kernels share: which taps join which pixels along one axis, and the loops of their routines.
#pragma once

#include <vector>

#include "backend/simd/routines/writer.h"
#include "graph/ops.h"

namespace convlet::simd {

// A window's axis, seen from the pixels that are computed, the targets: its outputs, or for an input gradient its
// inputs.
struct DepthwiseAxis {
  WindowAxis window;
  bool is_gradient = false;

  int targets() const { return is_gradient ? window.input : window.output; }
  int sources() const { return is_gradient ? window.output : window.input; }
  // The source that a target reads through a tap, or -1.
  int source(int target, int tap) const;
};

// Neighbouring targets, which a routine holds in registers. `repeats` such groups in a row read alike.
struct TargetGroup {
  struct Term {
    int target;  // from the group's first
    int tap;
    int source;  // from the group's first

    bool operator==(const Term&) const = default;
  };

  int first_target = 0;
  int first_source = 0;
  int count = 0;
  int repeats = 1;
  int source_step = 0;      // from one repeat to the next
  std::vector<Term> terms;  // in the order of their sources
};

// Cuts the axis into groups of about `most` targets.
std::vector<TargetGroup> group_targets(const DepthwiseAxis& axis, int most);

// Calls body(width) to write the work on one vector of channels, in a loop that moves each of `addresses` on.
template <class Body>
void write_channel_loops(RoutineWriter& writer, int channels, std::initializer_list<Word> addresses, const Body& body) {
  const Word left = writer.word(RoutineWriter::kNone, channels);
  for (const int width : {channels >= 4 ? 4 : 0, channels % 4}) {
    if (width == 0) continue;
    writer.begin_loop(left, width);
    body(width);
    for (const Word address : addresses) writer.advance(address, width);
    writer.end_loop();
  }
}

}  // namespace convlet::simd
