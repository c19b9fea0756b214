#include "backend/simd/routines/routine.h"

#include <utility>

// A thread keeps one compiled routine for each slot, and replaces it when it meets another serial number.
extern "C" void convlet_run_routine(int slot, int serial, const char* module, int size, const void* a, const void* b,
                                    const void* c, int d, int e);

namespace convlet::simd {

// All that are in use form a list, in the order of their slots. A new one takes the lowest free slot, so a thread never
// holds more compiled routines than were in use at one time.
struct Routine::Code {
  static inline Code* first = nullptr;
  static inline unsigned last_serial = 0;

  std::string module;
  std::weak_ptr<Code> self;
  Code* next = nullptr;
  int slot = 0;
  unsigned serial = ++last_serial;

  explicit Code(std::string bytes) : module(std::move(bytes)) {
    Code** link = &first;
    for (; *link != nullptr && (*link)->slot == slot; link = &(*link)->next) ++slot;
    next = std::exchange(*link, this);
  }

  ~Code() {
    Code** link = &first;
    while (*link != this) link = &(*link)->next;
    *link = next;
  }
};

Routine::Routine(std::string module) {
  for (const Code* code = Code::first; code != nullptr; code = code->next) {
    if (code->module != module) continue;
    code_ = code->self.lock();
    return;
  }
  code_ = std::make_shared<Code>(std::move(module));
  code_->self = code_;
}

void Routine::operator()(const void* a, const void* b, const void* c, int d, int e) const {
  const Code& code = *code_;
  convlet_run_routine(code.slot, static_cast<int>(code.serial), code.module.data(),
                      static_cast<int>(code.module.size()), a, b, c, d, e);
}

}  // namespace convlet::simd
