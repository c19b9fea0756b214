#include "train/formula_loss.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "graph/error.h"

namespace convlet {
namespace {

// In the order of Scalar, from Neg on.
constexpr auto kElementWise = std::to_array<std::string_view>(
    {"neg", "abs", "floor", "sqrt",    "exp",     "log", "sigmoid", "tanh",  "erf",    "detach", "add",
     "sub", "mul", "div",   "minimum", "maximum", "pow", "less",    "equal", "select", "clamp"});
static_assert(static_cast<size_t>(Scalar::Neg) + kElementWise.size() == static_cast<size_t>(Scalar::Clamp) + 1);

// Every value but a number has the output's axes, with the channels last. Reductions keep their axes, so any two values
// broadcast.
class FormulaWriter {
 public:
  FormulaWriter(const Loss& loss, LossOperands& operands) : loss_(loss), operands_(operands) {
    const Value output = operands.output(loss.outputs.at(0));
    output_ = channels_last(output);
    const Shape shape = output_.shape();
    if (!loss.classifies()) {
      target_ = channels_last(operands.target(loss.targets.at(0), output.shape()));
    } else if (loss.soft_targets || loss.is_binary()) {
      target_ = operands.target(loss.targets.at(0), shape);
    } else {
      Shape indices = shape;
      indices.back() = 1;
      target_ = equal(operands.target(loss.targets.at(0), indices), iota(*output.graph, loss.classes));
    }
  }

  // Writes the next word with its operands.
  Value next() {
    const auto& [name, number] = loss_.formula.at(position_++);
    if (name.empty()) return scalar(*output_.graph, number);
    if (name == "output") return output_;
    if (name == "target") return target_;
    if (name == "logits") return reshape(operands_.logits(loss_.outputs[0]), output_.shape());

    const Value first = next();
    if (name == "greater") return less(next(), first);
    if (const auto found = std::ranges::find(kElementWise, name); found != kElementWise.end()) {
      const auto op = static_cast<Scalar>(static_cast<int>(Scalar::Neg) + (found - kElementWise.begin()));
      // The gradient of a square would otherwise be a slow power of 1.
      const bool squares = op == Scalar::Pow && loss_.formula.at(position_) == FormulaWord{.number = 2};
      std::vector<Term> terms{first};
      while (std::ssize(terms) < operand_count(op)) terms.emplace_back(next());
      return squares ? first * first : convlet::apply(op, terms);
    }
    const int last = first.rank() - 1;
    if (name == "softmax") return softmax(first, last);
    if (name == "logSoftmax") return log_softmax(first, last);
    const std::vector<int> axes = axis_range(name.ends_with("Last") ? last : 1, last + 1);
    if (name.starts_with("sum")) return sum(first, axes);
    if (name.starts_with("mean")) return mean(first, axes);
    expect(name.starts_with("max"), "the package names only known operations");
    return reduce(op::Reduction::Max, first, axes);
  }

 private:
  Value channels_last(Value value) const {
    if (value.rank() == 1) return reshape(value, {value.size(0), 1});
    return loss_.is_planar && value.rank() == 4 ? transpose(value, {0, 2, 3, 1}) : value;
  }

  const Loss& loss_;
  LossOperands& operands_;
  Value output_;
  Value target_;
  size_t position_ = 0;
};

}  // namespace

Summands formula_loss(const Loss& loss, LossOperands& operands) {
  return averaged(FormulaWriter(loss, operands).next());
}

}  // namespace convlet
