#include "graph/error.h"

#include <array>
#include <cstdio>

namespace convlet {

Error::Error(std::string_view code, std::string_view message) : std::runtime_error(text(code, ": ", message)) {}

std::string_view Error::code() const {
  const std::string_view all = what();
  return all.substr(0, all.find(':'));
}

std::string_view Error::message() const { return std::string_view(what()).substr(code().size() + 2); }

void append_text(std::string& out, std::string_view part) { out += part; }

void append_text(std::string& out, double part) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::snprintf(digits.data(), digits.size(), "%.10g", part));
}

void append_text(std::string& out, const std::vector<int>& part) {
  out += '[';
  for (size_t i = 0; i < part.size(); ++i) {
    if (i > 0) out += ", ";
    append_integer(out, part[i]);
  }
  out += ']';
}

void append_integer(std::string& out, int64_t part) { out += std::to_string(part); }

void expect(bool holds, const char* invariant) {
  if (!holds) fail("INTERNAL", "This is a bug in Convlet. It expected that ", invariant, ".");
}

}  // namespace convlet
