#include "graph/error.h"

namespace convlet {

Error::Error(std::string_view code, std::string_view message) : std::runtime_error(text(code, ": ", message)) {}

std::string_view Error::code() const {
  const std::string_view all = what();
  return all.substr(0, all.find(':'));
}

std::string_view Error::message() const { return std::string_view(what()).substr(code().size() + 2); }

void fail_with_list(const char* code, uint64_t kinds, std::initializer_list<uintptr_t> words) {
  throw Error(code, text_parts::join(kinds, words));
}

void expect(bool holds, const char* invariant) {
  if (!holds) fail("INTERNAL", "This is a bug in Convlet. It expected that ", invariant, ".");
}

}  // namespace convlet
