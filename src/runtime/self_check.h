// Runs a few primitives with known results on a back end, before it is trusted with a user's model.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/executable.h"

namespace convlet {

class SelfCheck {
 public:
  explicit SelfCheck(std::unique_ptr<Backend> backend);

  // True once the results have been compared, and problem() is final.
  bool poll();
  // What the back end got wrong, in plain words; empty if nothing.
  const std::string& problem() const { return problem_; }

 private:
  struct Check {
    std::string subject;
    std::vector<float> expected;
    float tolerance = 0;  // absolute
  };

  void compare();

  std::unique_ptr<Backend> backend_;
  std::vector<std::vector<float>> inputs_;
  std::vector<Bytes> input_data_;
  std::vector<Check> checks_;
  std::unique_ptr<Executable> executable_;
  Executable::Run run_;
  bool started_ = false;
  std::string problem_;
};

}  // namespace convlet
