// Learning-rate schedules: PyTorch's StepLR, CosineAnnealingLR and OneCycleLR, advanced at every step.
#pragma once

#include <cstdint>

namespace convlet {

struct Schedule {
  enum class Kind : uint8_t { Constant, Step, Cosine, OneCycle };

  Kind kind = Kind::Constant;
  double start = 0;   // the model's step at which it was set
  double length = 1;  // in steps; past it, a cosine or a cycle keeps its last rate
  double gamma = 1;
  double minimum = 0;
  double warm_up = 0;  // share of the length
};

double scheduled_rate(const Schedule& schedule, double base_rate, int64_t step);

}  // namespace convlet
