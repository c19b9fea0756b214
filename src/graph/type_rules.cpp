// The outputs of each primitive, and their element types.
#include "graph/error.h"
#include "graph/ops.h"
#include "graph/quantization.h"

namespace convlet {
namespace {

struct TypeRule {
  using Outputs = std::vector<ValueType>;

  const std::vector<ValueType>& in;
  Shape shape;  // of the first output

  Outputs outputs(ElementType type, size_t count = 1) const { return Outputs(count, {shape, type}); }

  static void require_supported(bool is_supported, ElementType type) {
    if (!is_supported) fail("UNSUPPORTED", "This operation is not supported on ", type_name(type), ".");
  }

  ElementType shared_type() const {
    const ElementType type = in.empty() ? ElementType::Float : in[0].element;
    for (const ValueType& input : in) {
      if (input.element == type) continue;
      fail("INVALID_MODEL", "The operands must have one type, but are ", type_name(type), " and ",
           type_name(input.element), ".");
    }
    return type;
  }

  Outputs floats(size_t count = 1) const {
    const ElementType type = shared_type();
    require_supported(type == ElementType::Float, type);
    return outputs(type, count);
  }

  Outputs results_of(const Expression& expression) const {
    const ElementType type = shared_type();
    for (const Instruction& instruction : expression.code) {
      require_supported(type == ElementType::Float || !needs_floats(instruction.op), type);
    }
    return outputs(type, expression.results.size());
  }

  // What has no rule of its own takes floats, and has one output.
  template <class Other>
  Outputs operator()(const Other& /*op*/) const {
    return floats();
  }

  Outputs operator()(const op::Input& op) const { return outputs(op.type); }
  Outputs operator()(const op::Constant& op) const { return outputs(op.type); }
  Outputs operator()(const op::Cast& op) const { return outputs(op.type); }
  Outputs operator()(const op::Map& op) const { return results_of(op.expression); }
  Outputs operator()(const op::Reduce& op) const { return results_of(op.term); }
  Outputs operator()(const op::MaxPool& op) const { return floats(op.winners ? 2 : 1); }
  Outputs operator()(const op::Slice& /*op*/) const { return outputs(shared_type()); }
  Outputs operator()(const op::Concat& /*op*/) const { return outputs(shared_type()); }
  Outputs operator()(const op::Reshape& /*op*/) const { return outputs(shared_type()); }
  Outputs operator()(const op::Transpose& /*op*/) const { return outputs(shared_type()); }

  Outputs operator()(const op::Conv& op) const { return op.integers ? outputs(op.integers->result) : floats(); }

  Outputs operator()(const op::Resample& op) const {
    const ElementType type = shared_type();
    const Taps& taps = *op.taps;
    for (int row = 0; type != ElementType::Float && row < taps.rows(); ++row) {
      const int count = taps.starts[row + 1] - taps.starts[row];
      require_supported(count == 0 || (count == 1 && taps.weights[taps.starts[row]] == 1), type);
    }
    return outputs(type);
  }

  Outputs operator()(const op::Gather& /*op*/) const {
    if (in[1].element == ElementType::Float) fail("INVALID_MODEL", "Indices must be integers.");
    return outputs(in[0].element);
  }

  Outputs operator()(const op::TopK& /*op*/) const { return outputs(ElementType::Int32); }

  Outputs operator()(const op::Scatter& /*op*/) const {
    if (in[2].element != in[0].element) fail("INVALID_MODEL", "Updates must have the type of the data.");
    return (*this)(op::Gather{});
  }

  Outputs operator()(const op::Random& /*op*/) const {
    expect(in[0].element == ElementType::Uint32 && element_count(in[0].shape) == 1, "a random key is one uint32");
    return outputs(ElementType::Float);
  }
};

}  // namespace

std::vector<ValueType> output_types(const Op& op, const std::vector<ValueType>& inputs) {
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const ValueType& input : inputs) shapes.push_back(input.shape);
  return std::visit(TypeRule{inputs, output_shape(op, shapes)}, op);
}

}  // namespace convlet
