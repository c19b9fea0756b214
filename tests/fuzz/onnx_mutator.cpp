// libFuzzer's changes to bytes mostly break protobuf's nested lengths, and so try the reader alone. Two changes in
// three are therefore made to the model that the bytes stand for, and reach the lowering.
#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "formats/onnx/checksum.h"
#include "formats/onnx/operator.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/writer.h"
#include "graph/error.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size,
                                   size_t capacity);  // NOLINT(readability-identifier-naming)

namespace convlet::onnx {
namespace {

class Mutator {
 public:
  Mutator(Model& model, uint32_t seed) : model_(model), random_(seed) {}

  void change() {
    const size_t kind = below(10);
    if (kind < 4 && !model_.nodes.empty()) return change(pick(model_.nodes));
    if (kind < 7 && !model_.initializers.empty()) return change(pick(model_.initializers));
    if (kind < 9 && !model_.inputs.empty()) return change(pick(model_.inputs));
    if (below(2) == 0 && !model_.training_state.empty()) return change(pick(model_.training_state));
    model_.opset = static_cast<int>(below(kNewestOpset + 1));
  }

 private:
  size_t below(size_t count) { return random_() % count; }

  template <class List>
  decltype(*std::declval<List&>().begin()) pick(List& list) {
    return *std::next(list.begin(), static_cast<ptrdiff_t>(below(list.size())));
  }

  // Small, or beside a power of two.
  int64_t integer() {
    if (below(3) > 0) return static_cast<int64_t>(below(12)) - 3;
    constexpr std::array kPowers{8, 12, 14, 15, 16, 20, 24, 28, 29, 30, 31, 32, 53, 62, 63};
    const uint64_t size = (uint64_t{1} << pick(kPowers)) + below(3) - 1;
    return static_cast<int64_t>(below(4) == 0 ? -size : size);
  }

  float number() {
    using Limits = std::numeric_limits<float>;
    constexpr std::array kOdd{
        0.5F, 1.5F, 1e-9F, Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
    return below(2) == 0 ? pick(kOdd) : static_cast<float>(integer());
  }

  ElementType type() { return static_cast<ElementType>(below(17)); }

  template <class T, class Make>
  void change_list(std::vector<T>& list, const Make& make) {
    const size_t kind = list.empty() ? 0 : below(8);
    if (kind == 0) return list.push_back(make());
    if (kind == 1) return list.pop_back();
    if (kind == 2) return list.assign(list.size(), make());
    pick(list) = make();
  }

  std::string tensor_name() {
    const size_t kind = below(4);
    if (kind == 0 && !model_.inputs.empty()) return pick(model_.inputs).name;
    if (kind == 1 && !model_.initializers.empty()) return pick(model_.initializers).name;
    const Node& node = pick(model_.nodes);
    return kind == 2 && !node.outputs.empty() ? pick(node.outputs) : "";
  }

  std::string word_of(std::string_view words, char separator) {
    std::vector<std::string> list{""};
    for (const char letter : words) letter == separator ? void(list.emplace_back()) : list.back().push_back(letter);
    return pick(list);
  }

  // One that the operator's row lists.
  void add_attribute(Node& node, const Operator& op) {
    const std::string entry = word_of(op.attributes, ' ');
    const size_t equals = entry.find('=');
    const std::array<Attribute, 4> values{integer(), number(), std::vector{integer(), integer()},
                                          std::vector{integer(), integer(), integer(), integer()}};
    node.attributes[entry.substr(0, equals)] =
        equals == std::string::npos ? pick(values) : word_of(entry.substr(equals + 1), '|');
  }

  void change(Node& node) {
    const size_t kind = below(10);
    node.inputs.resize(node.own_input_count());
    node.captured = 0;
    const Operator* op = find_operator(node);
    if (kind == 0 || op == nullptr) {
      const std::vector<const Operator*> operators = all_operators();
      node.op_type = pick(operators)->name;
      node.attributes.clear();
    } else if (kind < 3) {
      change_list(node.inputs, [&] { return tensor_name(); });
    } else if (kind == 3) {
      change_list(node.outputs, [&] { return below(2) == 0 ? "" : text("t", below(100)); });
    } else if (kind < 6 || node.attributes.empty()) {
      add_attribute(node, *op);
    } else {
      change(pick(node.attributes).second);
    }
  }

  void change(Attribute& attribute) {
    if (auto* value = std::get_if<int64_t>(&attribute)) *value = integer();
    if (auto* value = std::get_if<float>(&attribute)) *value = number();
    if (auto* list = std::get_if<std::vector<int64_t>>(&attribute)) change_list(*list, [&] { return integer(); });
    if (auto* list = std::get_if<std::vector<float>>(&attribute)) change_list(*list, [&] { return number(); });
    if (auto* tensor = std::get_if<Tensor>(&attribute)) change(*tensor);
    if (auto* subgraph = std::get_if<Subgraph>(&attribute)) {
      const auto changed = std::make_shared<Model>(**subgraph);
      Mutator(*changed, random_()).change();
      *subgraph = changed;
    }
  }

  void change(Tensor& tensor) {
    std::vector<double> numbers = tensor.doubles();
    std::vector<int64_t> integers = tensor.integers();
    const size_t kind = below(6);
    if (kind == 0) tensor.type = type();
    if (kind == 1) change_list(tensor.shape, [&] { return static_cast<int>(below(5)); });
    if (kind > 1) {
      change_list(numbers, [&] { return double{number()}; });
      change_list(integers, [&] { return integer(); });
    }
    check_shape(tensor.shape);
    numbers.resize(element_count(tensor.shape), 1);
    integers.resize(numbers.size(), 1);
    tensor = is_floating(tensor.type) ? Tensor::from_doubles(tensor.name, tensor.shape, numbers, tensor.type)
                                      : Tensor::from_integers(tensor.name, tensor.shape, integers, tensor.type);
  }

  // An input that becomes a stored tensor has its nodes computed while they are lowered.
  void change(ValueInfo& input) {
    const size_t kind = below(6);
    if (!input.shape) input.shape.emplace();
    if (kind == 0) input.type = type();
    if (kind > 1) change_list(*input.shape, [&] { return Dimension{static_cast<int>(integer())}; });
    if (kind != 1) return;
    Shape shape;
    for (const Dimension& axis : *input.shape) shape.push_back(std::clamp(axis.size, 0, 4));
    check_shape(shape);
    model_.initializers.push_back(
        Tensor::from_floats(input.name, shape, std::vector(element_count(shape), number()), input.type));
  }

  Model& model_;
  std::mt19937 random_;
};

// Empty if the file is no model, or the change makes none.
std::vector<uint8_t> changed_model(std::span<const uint8_t> file, uint32_t seed) {
  try {
    Model model = read_model(file);
    Mutator mutator(model, seed);
    for (uint32_t changes = 1 + seed % 2; changes > 0; --changes) mutator.change();
    if (model.metadata.contains(kChecksumKey)) seal(model);
    return write_model(model).bytes();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace
}  // namespace convlet::onnx

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  const auto changed = seed % 3 == 0 ? std::vector<uint8_t>() : convlet::onnx::changed_model({data, size}, seed);
  if (changed.empty() || changed.size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  std::copy(changed.begin(), changed.end(), data);
  return changed.size();
}
