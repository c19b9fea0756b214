// Tries a back end on questions with known answers before it is trusted with a user's model.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/executable.h"

namespace convlet {

class SelfCheck {
 public:
  explicit SelfCheck(std::unique_ptr<Backend> backend);

  // True once problem() has its answer.
  bool poll();
  // What the back end got wrong, in plain words; empty if nothing.
  const std::string& problem() const { return problem_; }

 private:
  struct Question {
    std::string subject;
    std::vector<float> answer;
    float tolerance = 0;  // absolute
  };

  void compare();

  std::unique_ptr<Backend> backend_;
  std::vector<std::vector<float>> inputs_;
  std::vector<Bytes> input_data_;
  std::vector<Question> questions_;
  std::unique_ptr<Executable> executable_;
  Executable::Run run_;
  bool started_ = false;
  std::string problem_;
};

}  // namespace convlet
