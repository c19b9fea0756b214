#include "backend/reference/kernels.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <span>

#include "backend/integers.h"
#include "graph/error.h"
#include "graph/heap_sort.h"
#include "graph/quantization.h"
#include "graph/random.h"

namespace convlet::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double compute(Scalar op, double a, double b, double c) {
  switch (op) {
    case Scalar::Neg:
      return -a;
    case Scalar::Abs:
      return std::abs(a);
    case Scalar::Floor:
      return std::floor(a);
    case Scalar::Sqrt:
      return std::sqrt(a);
    case Scalar::Exp:
      return std::exp(a);
    case Scalar::Log:
      // As good as std::log to 15 digits, and without its tables, which would add 4 KB to the download.
      return std::log10(a) * std::numbers::ln10;
    case Scalar::Sigmoid:
      return 1 / (1 + std::exp(-a));
    case Scalar::Tanh:
      return std::tanh(a);
    case Scalar::Erf:
      return std::erf(a);
    case Scalar::Add:
      return a + b;
    case Scalar::Sub:
      return a - b;
    case Scalar::Mul:
      return a * b;
    case Scalar::Div:
      return a / b;
    case Scalar::Min:
      return b < a ? b : a;
    case Scalar::Max:
      return a < b ? b : a;
    case Scalar::Pow:
      return std::pow(a, b);
    case Scalar::Less:
      return a < b ? 1 : 0;
    case Scalar::Equal:
      return a == b ? 1 : 0;
    case Scalar::Select:
      return a != 0 ? b : c;
    case Scalar::Clamp:
      return compute(Scalar::Min, compute(Scalar::Max, a, b, 0), c, 0);
    case Scalar::Input:
    case Scalar::Literal:
    case Scalar::Detach:
      break;
  }
  return a;
}

// Where element `flat` of a tensor of `shape` lies, given a stride for each axis.
int offset_of(int flat, const Shape& shape, const std::vector<int>& strides) {
  int offset = 0;
  for (int axis = rank(shape) - 1; axis >= 0; --axis) {
    offset += flat % shape[axis] * strides[axis];
    flat /= shape[axis];
  }
  return offset;
}

// Both arrays have one type.
void copy_element(Array& to, int to_index, const Array& from, int from_index) {
  if (to.type == ElementType::Float) {
    to.values[to_index] = from.values[from_index];
  } else {
    to.integers[to_index] = from.integers[from_index];
  }
}

std::vector<Array> map(const Expression& expression, const Shape& shape, const std::vector<const Array*>& inputs) {
  const ElementType type = inputs.empty() ? ElementType::Float : inputs[0]->type;
  std::vector<std::vector<int>> strides;
  strides.reserve(inputs.size());
  for (const Array* input : inputs) strides.push_back(broadcast_strides(input->shape, shape));
  std::vector<Array> outputs(expression.results.size(), Array::zeros({shape, type}));
  const int length = static_cast<int>(expression.code.size());
  Array slots = Array::zeros({{length + 2}, type});  // unused operands may point just past the code
  const int count = element_count(shape);
  for (int i = 0; i < count; ++i) {
    for (int at = 0; at < length; ++at) {
      const auto& [op, operands, input, literal] = expression.code[at];
      const auto [a, b, c] = operands;
      if (op == Scalar::Input) {
        copy_element(slots, at, *inputs[input],
                     inputs[input]->shape == shape ? i : offset_of(i, shape, strides[input]));
      } else if (op == Scalar::Literal) {
        slots.values[at] = literal;
      } else if (type == ElementType::Float) {
        slots.values[at] = compute(op, slots.values[a], slots.values[b], slots.values[c]);
      } else {
        if (op == Scalar::Div && slots.integers[b] == 0) fail_division_by_zero();
        slots.integers[at] = compute_integer(op, type, slots.integers[a], slots.integers[b], slots.integers[c]);
      }
    }
    for (size_t r = 0; r < outputs.size(); ++r) copy_element(outputs[r], i, slots, expression.results[r]);
  }
  return outputs;
}

// Calls visit(input pixel, output pixel, tap) for each tap that falls inside the image. Pixels count across the batch.
template <class Visit>
void for_each_tap(const Window& window, int batch, const Visit& visit) {
  const auto& [y, x] = window;
  for (int pixel = 0; pixel < batch * y.output * x.output; ++pixel) {
    const int n = pixel / (y.output * x.output);
    for (int tap = 0; tap < y.size * x.size; ++tap) {
      const int iy = pixel / x.output % y.output * y.stride + tap / x.size * y.dilation - y.pad;
      const int ix = pixel % x.output * x.stride + tap % x.size * x.dilation - x.pad;
      if (iy >= 0 && iy < y.input && ix >= 0 && ix < x.input) visit((n * y.input + iy) * x.input + ix, pixel, tap);
    }
  }
}

// Calls visit(x index, filter index, y index) for each product of a convolution. Its two gradients sum the same
// products.
template <class Visit>
void for_each_product(const Window& window, int batch, const Shape& filter, int groups, const Visit& visit) {
  const int group_inputs = filter[2];
  const int outputs = filter[3];
  const int group_outputs = outputs / groups;
  for_each_tap(window, batch, [&](int input_pixel, int output_pixel, int tap) {
    for (int group = 0; group < groups; ++group) {
      for (int ci = 0; ci < group_inputs; ++ci) {
        for (int co = group * group_outputs; co < (group + 1) * group_outputs; ++co) {
          visit((input_pixel * groups + group) * group_inputs + ci, (tap * group_inputs + ci) * outputs + co,
                output_pixel * outputs + co);
        }
      }
    }
  });
}

struct Kernel {
  const std::vector<const Array*>& in;
  std::vector<Array>& out;  // zeroed

  const std::vector<double>& a() const { return in[0]->values; }
  const std::vector<double>& b() const { return in[1]->values; }
  std::vector<double>& result() const { return out[0].values; }
  const Shape& shape() const { return out[0].shape; }

  void finish(const Expression& epilogue) const {
    if (epilogue.empty()) return;
    std::vector<const Array*> operands(in.begin() + 1, in.end());
    operands[0] = out.data();
    out = map(epilogue, shape(), operands);
  }

  // Adds weight * (position `from` of `source` along `axis`) to position `to` of the result. Copies if `first`, and
  // integers always.
  void move_along(int axis, const Array& source, int from, int to, double weight = 1, bool first = true) const {
    const int inner = element_count(shape(), axis + 1, rank(shape()));
    for (int outer = 0; outer < element_count(shape(), 0, axis); ++outer) {
      for (int i = 0; i < inner; ++i) {
        const int origin = (outer * source.shape[axis] + from) * inner + i;
        const int target = (outer * shape()[axis] + to) * inner + i;
        if (source.type == ElementType::Float) {
          const double term = weight * source.values[origin];
          result()[target] = first ? term : result()[target] + term;
        } else {
          out[0].integers[target] = source.integers[origin];
        }
      }
    }
  }

  void operator()(const op::Input& /*op*/) const { expect(false, "inputs are written, not computed"); }
  void operator()(const op::Variable& /*op*/) const { expect(false, "variables are read, not computed"); }
  void operator()(const op::Constant& op) const { out[0] = Array::from_bytes({op.shape, op.type}, op.values.bytes()); }
  void operator()(const op::Map& op) const { out = map(op.expression, op.shape, in); }
  void operator()(const op::Reshape& op) const { out[0] = {op.shape, in[0]->type, a(), in[0]->integers}; }

  void operator()(const op::Cast& op) const {
    const Array& x = *in[0];
    if (op.conversion != op::Cast::Conversion::Plain) {
      for (size_t i = 0; i < x.values.size(); ++i) {
        out[0].integers[i] = code_of(static_cast<float>(x.values[i] / b()[0]), static_cast<float>(in[2]->values[0]));
      }
      return;
    }
    for (size_t i = 0; i < result().size(); ++i) result()[i] = to_double(x.integers[i], x.type);
    for (size_t i = 0; i < out[0].integers.size(); ++i) {
      out[0].integers[i] =
          x.type == ElementType::Float ? to_integer(x.values[i], op.type) : wrap_integer(x.integers[i], op.type);
    }
  }

  void operator()(const op::Conv& op) const {
    for_each_product(
        op.window, shape()[0], in[1]->shape, op.groups,
        [x = a().data(), w = b().data(), y = result().data()](int i, int f, int o) { y[o] += x[i] * w[f]; });
    finish(op.epilogue);
  }

  void operator()(const op::ConvInputGradient& op) const {
    for_each_product(
        op.window, shape()[0], in[1]->shape, op.groups,
        [dy = a().data(), w = b().data(), dx = result().data()](int i, int f, int o) { dx[i] += dy[o] * w[f]; });
    finish(op.epilogue);
  }

  void operator()(const op::ConvFilterGradient& op) const {
    for_each_product(
        op.window, in[0]->shape[0], shape(), op.groups,
        [x = a().data(), dy = b().data(), dw = result().data()](int i, int f, int o) { dw[f] += x[i] * dy[o]; });
  }

  void operator()(const op::MatMul& op) const {
    const int columns = shape().back();
    const int rows = shape()[rank(shape()) - 2];
    const int depth = in[0]->shape[rank(shape()) - (op.transpose_a ? 2 : 1)];
    for (int at = 0; at < element_count(shape()); ++at) {
      const int batch = at / (rows * columns);
      const int row = at / columns % rows;
      const int column = at % columns;
      for (int k = 0; k < depth; ++k) {
        result()[at] += a()[batch * rows * depth + (op.transpose_a ? k * rows + row : row * depth + k)] *
                        b()[batch * depth * columns + (op.transpose_b ? column * depth + k : k * columns + column)];
      }
    }
    finish(op.epilogue);
  }

  void operator()(const op::MaxPool& op) const {
    const int channels = shape()[3];
    result().assign(result().size(), -kInfinity);
    for_each_tap(op.window, shape()[0], [&](int input_pixel, int output_pixel, int tap) {
      for (int c = 0; c < channels; ++c) {
        const double value = a()[input_pixel * channels + c];
        const int at = output_pixel * channels + c;
        if (value > result()[at] || std::isnan(value)) {
          result()[at] = value;
          if (op.winners) out[1].values[at] = tap;
        }
      }
    });
  }

  void operator()(const op::MaxPoolGradient& op) const {
    const int channels = shape()[3];
    for_each_tap(op.window, shape()[0], [&](int input_pixel, int output_pixel, int tap) {
      for (int c = 0; c < channels; ++c) {
        const int at = output_pixel * channels + c;
        if (b()[at] == tap) result()[input_pixel * channels + c] += a()[at];
      }
    });
  }

  void operator()(const op::Reduce& op) const {
    const std::vector<Array> mapped = map(op.term, op.shape, in);
    const std::vector<double>& terms = mapped[0].values;
    const std::vector<int> strides = broadcast_strides(shape(), op.shape);
    const bool sums = op.reduction == op::Reduction::Sum;
    if (!sums) result().assign(result().size(), -kInfinity);
    for (int i = 0; i < static_cast<int>(terms.size()); ++i) {
      double& total = result()[offset_of(i, op.shape, strides)];
      if (sums) {
        total += terms[i];
      } else if (terms[i] > total || std::isnan(terms[i])) {
        total = terms[i];
      }
    }
    const int inner = element_count(op.shape, op.last, rank(op.shape));
    const int length = element_count(op.shape, op.first, op.last);
    for (int i = 0; i < std::ssize(mapped[0].integers); ++i) {
      const int64_t term = mapped[0].integers[i];
      int64_t& total = out[0].integers[offset_of(i, op.shape, strides)];
      const bool is_first = i / inner % length == 0;
      total = is_first ? term : compute_integer(sums ? Scalar::Add : Scalar::Max, out[0].type, total, term, 0);
    }
  }

  void operator()(const op::Resample& op) const {
    const Taps& taps = *op.taps;
    for (int row = 0; row < taps.rows(); ++row) {
      for (int k = taps.starts[row]; k < taps.starts[row + 1]; ++k) {
        move_along(op.axis, *in[0], taps.sources[k], row, taps.weights[k], k == taps.starts[row]);
      }
    }
  }

  void operator()(const op::Slice& op) const {
    for (int i = 0; i < op.count; ++i) move_along(op.axis, *in[0], op.start + i * op.step, i);
  }

  void operator()(const op::Concat& op) const {
    int to = 0;
    for (const Array* part : in) {
      for (int from = 0; from < part->shape[op.axis]; ++from) move_along(op.axis, *part, from, to++);
    }
  }

  void operator()(const op::Transpose& op) const {
    const std::vector<int> strides = permuted(broadcast_strides(in[0]->shape, in[0]->shape), op.permutation);
    const int count = element_count(shape());
    for (int i = 0; i < count; ++i) copy_element(out[0], i, *in[0], offset_of(i, shape(), strides));
  }

  void operator()(const op::Gather& op) const {
    const int size = in[0]->shape[op.axis];
    for (int i = 0; i < shape()[op.axis]; ++i) {
      const int64_t index = in[1]->integers[i];
      require_gather_index(index, in[1]->type, size);
      move_along(op.axis, *in[0], static_cast<int>(index < 0 ? index + size : index), i);
    }
  }

  void operator()(const op::TopK& op) const {
    const Array& x = *in[0];
    const auto is_less = [&x](int i, int j) {
      if (x.type != ElementType::Float)
        return compute_integer(Scalar::Less, x.type, x.integers[i], x.integers[j], 0) != 0;
      return x.values[i] < x.values[j] || (std::isnan(x.values[j]) && !std::isnan(x.values[i]));
    };
    const int size = x.shape[1];
    std::vector<int> order(size);
    for (int row = 0; row < shape()[0]; ++row) {
      std::iota(order.begin(), order.end(), row * size);
      heap_sort(order,
                [&](int i, int j) { return is_less(i, j) ? op.smallest : (is_less(j, i) ? !op.smallest : i < j); });
      for (int i = 0; i < op.count; ++i) out[0].integers[row * op.count + i] = order[i] % size;
    }
  }

  void operator()(const op::Scatter& op) const {
    const Array& updates = *in[2];
    Array& y = out[0] = *in[0];
    const int size = shape()[op.axis];
    const int count = updates.shape[op.axis];
    const int inner = element_count(shape(), op.axis + 1, rank(shape()));
    for (int from = 0, end = element_count(updates.shape); from < end; ++from) {
      const int64_t index = in[1]->integers[from / inner % count];
      require_gather_index(index, in[1]->type, size, "Scatter");
      const int to =
          (from / inner / count * size + static_cast<int>(index < 0 ? index + size : index)) * inner + from % inner;
      if (op.combine == Scalar::Input) {
        copy_element(y, to, updates, from);
      } else if (y.type == ElementType::Float) {
        y.values[to] = compute(op.combine, y.values[to], updates.values[from], 0);
      } else {
        y.integers[to] = compute_integer(op.combine, y.type, y.integers[to], updates.integers[from], 0);
      }
    }
  }

  void operator()(const op::Random& op) const {
    const uint32_t key = derive_key(static_cast<uint32_t>(in[0]->integers[0]), op.stream);
    for (uint32_t i = 0; i < result().size(); ++i) result()[i] = random_unit(key, i);
  }
};

}  // namespace

std::vector<Array> evaluate(const Op& op, const std::vector<const Array*>& inputs) {
  std::vector<ValueType> types;
  types.reserve(inputs.size());
  for (const Array* input : inputs) types.push_back({input->shape, input->type});
  std::vector<Array> outputs;
  for (const ValueType& type : output_types(op, types)) outputs.push_back(Array::zeros(type));
  std::visit(Kernel{inputs, outputs}, op);
  return outputs;
}

}  // namespace convlet::reference
