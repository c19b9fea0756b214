#include "train/layer_spec.h"

#include "graph/error.h"

namespace convlet {

template <class T>
const T* LayerSpec::find(const char* key) const {
  const auto entry = attributes.find(key);
  const T* value = entry == attributes.end() ? nullptr : std::get_if<T>(&entry->second);
  if (value != nullptr) read_.insert(key);
  return value;
}

std::string LayerSpec::word(const char* key, const char* otherwise) const {
  const auto* value = find<std::string>(key);
  return value != nullptr ? *value : otherwise;
}

std::vector<int> LayerSpec::integers(const char* key) const {
  const auto* values = find<std::vector<double>>(key);
  return values != nullptr ? std::vector<int>(values->begin(), values->end()) : std::vector<int>();
}

std::vector<float> LayerSpec::numbers(const char* key) const {
  const auto* values = find<std::vector<double>>(key);
  return values != nullptr ? std::vector<float>(values->begin(), values->end()) : std::vector<float>();
}

bool LayerSpec::flag(const char* key, bool otherwise) const { return integer(key, otherwise ? 1 : 0) != 0; }

int LayerSpec::integer(const char* key, int otherwise) const {
  const std::vector<int> values = integers(key);
  return values.empty() ? otherwise : values[0];
}

float LayerSpec::number(const char* key, float otherwise) const {
  const std::vector<float> values = numbers(key);
  return values.empty() ? otherwise : values[0];
}

Pair LayerSpec::pair(const char* key, Pair otherwise) const {
  const std::vector<int> values = integers(key);
  return values.empty() ? otherwise : Pair{values[0], values.at(1)};
}

Margins LayerSpec::margins(const char* key) const {
  const std::vector<int> sides = integers(key);
  return sides.empty() ? Margins() : Margins{{sides[0], sides.at(2)}, {sides.at(1), sides.at(3)}};
}

void LayerSpec::require_all_read() const {
  for (const auto& [key, value] : attributes) {
    if (!read_.contains(key)) fail("INVALID_OPTION", "It has no use for the attribute \"", key, "\".");
  }
}

}  // namespace convlet
