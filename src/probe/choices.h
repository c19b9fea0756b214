// Collects, as text, what the back ends report through backend/probe.h.
#pragma once

#include <string>
#include <vector>

namespace convlet::probe {

// While one exists, compiling appends to `descriptions` a line for each kernel or shader: the back end's name, the
// primitive's, and then the choices.
class ChoiceRecorder {
 public:
  explicit ChoiceRecorder(std::vector<std::string>& descriptions);
  ~ChoiceRecorder();
  ChoiceRecorder(const ChoiceRecorder&) = delete;
  ChoiceRecorder& operator=(const ChoiceRecorder&) = delete;
};

}  // namespace convlet::probe
