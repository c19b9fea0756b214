// Packs integer weights into the panels of integer_tiles.h.
#pragma once

#include <span>
#include <vector>

#include "backend/simd/integer_tiles.h"
#include "backend/simd/memory.h"

namespace convlet::simd {

// Weights that multiply runs of `run_length` adjacent inputs, which start at these offsets in bytes.
struct IntegerMatrix {
  const int16_t* weights;  // [runs * run_length, groups * group_columns]
  std::span<const int> runs;
  int run_length;
  int groups;
  int group_columns;  // each group starts a new panel
};

class IntegerPanels {
 public:
  IntegerPanels() = default;
  IntegerPanels(DotForm form, const IntegerMatrix& matrix);

  const PanelHead* operator[](int panel) const { return reinterpret_cast<PanelHead*>(packed_.data() + starts_[panel]); }

  // What packing has shown to be the fastest for these weights. Large ones make short sums short, or need more steps.
  DotForm best_form = DotForm::Words;

 private:
  Memory packed_;
  std::vector<int> starts_;  // in floats
};

}  // namespace convlet::simd
