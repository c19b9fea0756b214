// Whole-number division that rounds up, for counts that are not negative.
#pragma once

#include <type_traits>

namespace convlet {

template <class T>
constexpr T divide_up(T count, std::type_identity_t<T> size) {
  return (count + size - 1) / size;
}

template <class T>
constexpr T round_up(T count, std::type_identity_t<T> unit) {
  return divide_up(count, unit) * unit;
}

}  // namespace convlet
