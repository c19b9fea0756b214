// A routine is a wasm function that the engine writes while it plans, for one expression or one window, with every step
// between addresses as a constant. Each thread has the host compile it at its first call: see bindings/routines.js.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace convlet::simd {

class Routine {
 public:
  static constexpr int kParameters = 5;

  Routine() = default;
  // `module` comes from RoutineWriter::finish. Routines with equal bytes share them, and their compiled code.
  explicit Routine(std::string module);

  explicit operator bool() const { return code_ != nullptr; }
  void operator()(const void* a, const void* b, const void* c, int d, int e) const;

 private:
  struct Code;

  std::shared_ptr<Code> code_;
};

}  // namespace convlet::simd
