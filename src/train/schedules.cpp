#include "train/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace convlet {
namespace {

// Half a cosine from `from` to `to`, `step` of `steps` along it.
double anneal(double from, double to, double step, double steps) {
  const double done = steps > 0 ? std::min(step / steps, 1.0) : 1.0;
  return to + (from - to) * (1 + std::cos(std::numbers::pi * done)) / 2;
}

}  // namespace

double scheduled_rate(const Schedule& schedule, double base_rate, int64_t step) {
  const double done = std::max(static_cast<double>(step) - schedule.start, 0.0);
  switch (schedule.kind) {
    case Schedule::Kind::Step:
      return base_rate * std::pow(schedule.gamma, std::floor(done / schedule.length));
    case Schedule::Kind::Cosine:
      return anneal(base_rate, schedule.minimum, done, schedule.length);
    case Schedule::Kind::OneCycle: {
      const double first_rate = base_rate / 25;
      const double peak = schedule.warm_up * schedule.length - 1;
      if (done <= peak) return anneal(first_rate, base_rate, done, peak);
      return anneal(base_rate, first_rate / 1e4, done - peak, schedule.length - 1 - peak);
    }
    case Schedule::Kind::Constant:
      break;
  }
  return base_rate;
}

}  // namespace convlet
