// What a profiled run finds out about each node.
#pragma once

#include <chrono>

namespace convlet {

struct NodeCost {
  double milliseconds = 0;
  int draws = 0;
};

class Stopwatch {
 public:
  // The milliseconds since it was made, or since the previous lap.
  double lap() {
    const auto previous = last_;
    last_ = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(last_ - previous).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace convlet
