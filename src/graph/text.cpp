#include "graph/text.h"

#include <cmath>
#include <cstring>

namespace convlet::text_parts {
namespace {

template <class T>
const T& object_at(uintptr_t word) {
  return *reinterpret_cast<const T*>(word);  // NOLINT(performance-no-int-to-ptr)
}

// The digits of a whole number with a point after the first `whole`, and no zeros or point at the end.
std::string with_point(std::string digits, int whole) {
  digits.insert(whole, 1, '.');
  while (digits.back() == '0') digits.pop_back();
  if (digits.back() == '.') digits.pop_back();
  return digits;
}

// What printf writes for "%.10g". printf itself would add 4 KB to the download.
std::string ten_digits(double number) {
  if (std::isnan(number)) return "nan";
  if (std::signbit(number)) return text("-", ten_digits(-number));
  if (std::isinf(number)) return "inf";
  if (number == 0) return "0";
  int exponent = static_cast<int>(std::floor(std::log10(number)));
  // In two steps, since the whole factor for the smallest numbers is past the range of a double.
  const int shift = 9 - exponent;
  const double scaled =
      shift < 0 ? number / std::pow(10, -shift) : number * std::pow(10, shift / 2) * std::pow(10, shift - shift / 2);
  const std::string digits = text(static_cast<int64_t>(std::nearbyint(scaled)));
  if (digits.size() > 10) ++exponent;  // rounded up to a power of ten
  if (exponent < -4 || exponent >= 10) {
    const int size = std::abs(exponent);
    return text(with_point(digits, 1), exponent < 0 ? "e-" : "e+", size < 10 ? "0" : "", size);
  }
  return exponent < 0 ? with_point(std::string(-exponent, '0') + digits, 1) : with_point(digits, exponent + 1);
}

std::string bracketed(const std::vector<int>& shape) {
  std::string sizes;
  for (const int size : shape) sizes += text(sizes.empty() ? "" : ", ", size);
  return text("[", sizes, "]");
}

// The part may be any integer type of this size, so it is not read as an int64_t in place.
int64_t int64_at(uintptr_t word) {
  int64_t number = 0;
  std::memcpy(&number, &object_at<char>(word), sizeof number);
  return number;
}

std::string& append(std::string& out, Kind kind, uintptr_t word) {
  switch (kind) {
    case Kind::Chars:
      return out += &object_at<char>(word);
    case Kind::String:
      return out += object_at<std::string>(word);
    case Kind::StringView:
      return out += object_at<std::string_view>(word);
    case Kind::Shape:
      return out += bracketed(object_at<std::vector<int>>(word));
    case Kind::Int:
      return out += std::to_string(int64_t{static_cast<intptr_t>(word)});
    case Kind::Uint:
      return out += std::to_string(int64_t{word});
    case Kind::Int64:
      return out += std::to_string(int64_at(word));
    case Kind::Float:
      return out += ten_digits(object_at<float>(word));
    case Kind::Double:
      return out += ten_digits(object_at<double>(word));
  }
}

}  // namespace

std::string join(uint64_t kinds, std::initializer_list<uintptr_t> words) {
  std::string out;
  for (const uintptr_t word : words) {
    append(out, static_cast<Kind>(kinds % (1 << kBitsPerKind)), word);
    kinds >>= kBitsPerKind;
  }
  return out;
}

}  // namespace convlet::text_parts
