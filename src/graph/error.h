// The one exception type of the engine. The package turns it into a ConvletError with the same code and message.
#pragma once

#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace convlet {

class Error : public std::runtime_error {
 public:
  // `code` is one of ErrorCode in js/errors.ts. what() is "CODE: message", which is all that reaches JavaScript.
  Error(std::string_view code, std::string_view message);
  std::string_view code() const;
  std::string_view message() const;
};

void append_text(std::string& out, std::string_view part);
void append_text(std::string& out, double part);
void append_text(std::string& out, const std::vector<int>& part);  // as "[1, 2, 3]"
void append_integer(std::string& out, int64_t part);
template <std::integral T>
void append_text(std::string& out, T part) {
  append_integer(out, static_cast<int64_t>(part));
}

// Joins strings, numbers and shapes. <format> would cost more than 100 KB of wasm.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  (append_text(out, parts), ...);
  return out;
}

template <class... Parts>
[[noreturn]] void fail(std::string_view code, const Parts&... parts) {
  throw Error(code, text(parts...));
}

// For invariants that no input can break.
void expect(bool holds, const char* invariant);

}  // namespace convlet
