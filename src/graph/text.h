// Joins strings, numbers and shapes into a text. <format> would cost more than 100 KB of wasm.
//
// The engine has hundreds of messages, so a call must be small. As with printf, it passes only a word for each part and
// a number that lists their kinds, and one function does the work.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace convlet {
namespace text_parts {

// An Int or a Uint is its own word. The word of any other kind is its address.
enum class Kind : uint8_t { Chars = 1, String, StringView, Shape, Int, Uint, Int64, Float, Double };
inline constexpr int kBitsPerKind = 4;

template <class T>
consteval Kind kind_of() {
  if constexpr (std::convertible_to<const T&, const char*>)
    return Kind::Chars;
  else if constexpr (std::same_as<T, std::string>)
    return Kind::String;
  else if constexpr (std::same_as<T, std::string_view>)
    return Kind::StringView;
  else if constexpr (std::same_as<T, std::vector<int>>)
    return Kind::Shape;
  else if constexpr (std::same_as<T, float>)
    return Kind::Float;
  else if constexpr (std::same_as<T, double>)
    return Kind::Double;
  else {
    static_assert(std::integral<T>, "A part of a text is a string, a number or a shape.");
    if (sizeof(T) > sizeof(uintptr_t)) return Kind::Int64;
    return std::is_signed_v<T> ? Kind::Int : Kind::Uint;
  }
}

// The first part's kind is in the lowest bits.
template <class... Parts>
consteval uint64_t kinds_of() {
  static_assert(sizeof...(Parts) * kBitsPerKind <= 64, "Too many parts: join some of them with text() first.");
  uint64_t kinds = 0;
  int place = 0;
  ((kinds |= static_cast<uint64_t>(kind_of<Parts>()) << kBitsPerKind * place++), ...);
  return kinds;
}

template <class T>
[[gnu::always_inline]] inline uintptr_t word_of(const T& part) {
  constexpr Kind kKind = kind_of<T>();
  if constexpr (kKind == Kind::Chars)
    return reinterpret_cast<uintptr_t>(static_cast<const char*>(part));
  else if constexpr (kKind == Kind::Int || kKind == Kind::Uint)
    return static_cast<uintptr_t>(part);
  else
    return reinterpret_cast<uintptr_t>(&part);
}

std::string join(uint64_t kinds, std::initializer_list<uintptr_t> words);

// Arguments take less code than a list does, and this exists only once for each number of them.
template <class... Words>
[[gnu::noinline]] std::string join_words(uint64_t kinds, Words... words) {
  return join(kinds, {words...});
}

}  // namespace text_parts

// A shape reads "[1, 2, 3]", and a floating-point number has up to ten digits.
template <class... Parts>
[[gnu::always_inline]] inline std::string text(const Parts&... parts) {
  return text_parts::join_words(text_parts::kinds_of<Parts...>(), text_parts::word_of(parts)...);
}

}  // namespace convlet
