// The one exception type of the engine. The package turns it into a ConvletError with the same code and message.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

#include "graph/text.h"

namespace convlet {

class Error : public std::runtime_error {
 public:
  // `code` is one of ErrorCode in js/errors.ts. what() is "CODE: message", which is all that reaches JavaScript.
  Error(std::string_view code, std::string_view message);
  std::string_view code() const;
  std::string_view message() const;
};

[[noreturn]] void fail_with_list(const char* code, uint64_t kinds, std::initializer_list<uintptr_t> words);

// Like text_parts::join_words, it keeps each call of fail small.
template <class... Words>
[[noreturn, gnu::noinline]] void fail_with_words(const char* code, uint64_t kinds, Words... words) {
  fail_with_list(code, kinds, {words...});
}

// Throws an Error whose message is text(parts...).
template <class... Parts>
[[noreturn, gnu::always_inline]] inline void fail(const char* code, const Parts&... parts) {
  fail_with_words(code, text_parts::kinds_of<Parts...>(), text_parts::word_of(parts)...);
}

// For invariants that no input can break.
void expect(bool holds, const char* invariant);

}  // namespace convlet
