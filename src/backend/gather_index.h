// What every back end makes of an index that a Gather is given at run time.
#pragma once

#include "graph/error.h"

namespace convlet {

// Fails if the index is out of range. A NaN passes, and gives NaN, so that a step that has diverged is reported as
// that.
inline void require_gather_index(double index, int size) {
  if (index < -size || index >= size) {
    fail("INVALID_DATA", "A Gather was given the index ", index, ", but its axis has ", size,
         " entries. Check the inputs from which the model computes its indices.");
  }
}

}  // namespace convlet
