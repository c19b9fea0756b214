#include "formats/onnx/evidence.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "graph/error.h"

namespace convlet::onnx {
namespace {

constexpr std::string_view kLearntWords =
    " weight weights bias gamma beta token tokens cls pos position positional embed embedding embeddings query queries"
    " layer logit temperature ";
constexpr std::string_view kFixedWords =
    " anchor anchors prior priors grid grids stride strides coord coords mask masks mean std var variance eps epsilon"
    " min max sin cos sincos freq freqs rope blur filt sobel gaussian constant lifted ";

constexpr std::string_view kDigits = "0123456789";

bool has(std::string_view name, std::string_view part) { return name.find(part) != std::string_view::npos; }

bool is_number(std::string_view name) { return name.find_first_not_of(kDigits) == std::string_view::npos; }

}  // namespace

Hint name_hint(std::string_view name) {
  Hint hint = Hint::None;
  bool starts_part = false;
  std::string word;
  for (const char c : text(name, " ")) {
    const char lower = static_cast<char>(c | 0x20);
    if (lower >= 'a' && lower <= 'z') {
      if (starts_part) hint = Hint::None;
      starts_part = false;
      word += lower;
      continue;
    }
    if (has(kLearntWords, text(" ", word, " "))) hint = Hint::Learnt;
    if (has(kFixedWords, text(" ", word, " "))) hint = Hint::Fixed;
    word.clear();
    starts_part = starts_part || c == '.' || c == '/';
  }
  return hint;
}

// "/block/Constant_3_output_0" since PyTorch 1.13; "onnx::Mul_7" or "7" before.
bool is_literal(std::string_view name, bool is_constant_node) {
  if (is_constant_node && (name.starts_with("onnx::") || is_number(name))) return true;
  return has(name, "/Constant") && has(name, "_output_");
}

// PyTorch names nodes after their module's path, or "node_...". A top module's own tensors have no dot.
bool is_module_state(std::string_view name, const Node& user) {
  if (has(name, ":") || has(name, "/") || has(name, "tmp_") || name.starts_with("val_") || is_number(name)) {
    return false;
  }
  return has(name, ".") || user.name.starts_with('/') ||
         (user.name.starts_with("node_") && name_hint(name) != Hint::None);
}

bool is_of_built_layer(std::string_view name, const Node& user) {
  return name.starts_with(text(user.name.substr(0, user.name.find(':')), ":"));
}

bool is_vector(const Shape& shape) {
  return std::count_if(shape.begin(), shape.end(), [](int size) { return size > 1; }) <= 1;
}

bool is_formula_table(const Tensor& tensor) {
  // Weights that started as zeros or ones also have few distinct values after a few steps, but those lie close
  // together. A table from a formula spans at least this.
  constexpr float kLeastSpread = 0.5F;
  if (is_vector(tensor.shape)) return false;
  const std::vector<float> values = tensor.floats();
  const auto [least, largest] = std::minmax_element(values.begin(), values.end());
  if (*largest - *least < kLeastSpread) return false;
  if (*largest == 1 && *least >= -1) return true;
  const size_t most = std::min<size_t>(values.size() / 2, std::accumulate(tensor.shape.begin(), tensor.shape.end(), 0));
  std::set<int> distinct;
  for (size_t i = 0; i < values.size() && distinct.size() <= most; ++i) distinct.insert(std::bit_cast<int>(values[i]));
  return distinct.size() <= most;
}

bool is_ramp(const Tensor& tensor) {
  constexpr int kShortest = 4;
  if (!is_vector(tensor.shape) || element_count(tensor.shape) < kShortest) return false;
  const std::vector<float> values = tensor.floats();
  float next = 0;
  return std::all_of(values.begin(), values.end(), [&](float value) { return value == next++; });
}

bool is_filled_with(const Tensor& tensor, float number) {
  const std::vector<float> values = tensor.floats();
  return std::all_of(values.begin(), values.end(), [&](float value) { return value == number; });
}

}  // namespace convlet::onnx
