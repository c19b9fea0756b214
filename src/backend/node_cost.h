// What a profiled run finds out about each node.
#pragma once

#include <ctime>

namespace convlet {

struct NodeCost {
  double milliseconds = 0;
  int draws = 0;
};

class Stopwatch {
 public:
  // The milliseconds since it was made, or since the previous lap.
  double lap() {
    const timespec previous = last_;
    last_ = now();
    return 1e3 * static_cast<double>(last_.tv_sec - previous.tv_sec) +
           1e-6 * static_cast<double>(last_.tv_nsec - previous.tv_nsec);
  }

 private:
  // std::chrono's clock would link printf and the text of every system error: 5 KB of the download.
  static timespec now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time;
  }

  timespec last_ = now();
};

}  // namespace convlet
