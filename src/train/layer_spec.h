// A layer as the package hands it over. Its attributes have the names of the user's options, each checked on its own.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace convlet {

using Pair = std::array<int, 2>;  // height, width

// Pixels around an image.
struct Margins {
  Pair before{};
  Pair after{};
};

class LayerSpec {
 public:
  // A word, or numbers. A single number is a list of one, and a flag is the number 0 or 1.
  using Attribute = std::variant<std::string, std::vector<double>>;

  std::string type;
  std::string name;
  std::vector<std::string> inputs;  // names of earlier layers, or "input"
  std::map<std::string, Attribute> attributes;

  // Each gives `otherwise` if the layer has no such attribute.
  std::string word(const char* key, const char* otherwise) const;
  bool flag(const char* key, bool otherwise) const;
  int integer(const char* key, int otherwise) const;
  float number(const char* key, float otherwise) const;
  Pair pair(const char* key, Pair otherwise) const;
  // These are empty, or all zeros, if it has none.
  std::vector<int> integers(const char* key) const;
  std::vector<float> numbers(const char* key) const;
  Margins margins(const char* key) const;  // from [top, bottom, left, right]

  // Fails if none of the calls above has asked for one of the attributes, which would thus be ignored.
  void require_all_read() const;

 private:
  // Null if it is missing or of the other kind.
  template <class T>
  const T* find(const char* key) const;

  mutable std::set<std::string> read_;
};

}  // namespace convlet
