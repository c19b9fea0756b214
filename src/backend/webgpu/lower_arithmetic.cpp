// Element-wise work, reductions, casts and random numbers.
#include <algorithm>

#include "backend/webgpu/lowering.h"
#include "graph/rounding.h"

namespace convlet::webgpu {
namespace {

// These follow from how GPUs work, and are not tuned to a driver. They depend on no timing, since they decide the order
// of a sum.
constexpr int kEnoughInvocations = 1 << 16;  // to keep a large GPU busy
constexpr int kShortSum = 128;               // steps that are not worth a second dispatch
constexpr int kShortestPart = 32;

// Whether the quads of rows of `width` start at multiples of four.
bool has_aligned_rows(int count, int width) { return is_whole_quads(width) || width == count; }

}  // namespace

void Lowering::dispatch_map(int count, int width) {
  out_.dispatch("map", count / width * quad_count(width), expression_cost_);
}

void Lowering::lower(const op::Map& op) {
  const std::vector<Operand> inputs = operands(op.shape);
  const int results = static_cast<int>(node().outputs.size());
  // A variable that is updated in place takes one binding, for reading and for writing.
  int bindings = static_cast<int>(inputs.size()) + results + (result_type() != ElementType::Float);
  for (const ValueId value : node().outputs) {
    if (in_place_[value] < 0) continue;
    const int storage = variable(in_place_[value], result_count()).storage;
    bindings -= std::ranges::any_of(inputs, [&](const Operand& input) { return input.tensor.storage == storage; });
  }

  // With too few bindings each result takes a dispatch, and so none may overwrite what the others read.
  const int at_once = bindings <= device_.storage_buffers ? results : 1;
  for (int first = 0; first < results; first += at_once) {
    Expression expression = op.expression;
    if (at_once < results) {
      expression.results = {expression.results[first]};
      in_place_[node().outputs[first]] = -1;
    }
    const int width = attach(expression, op.shape, inputs, result_count());
    for (int i = 0; i < at_once; ++i) write_output(has_aligned_rows(result_count(), width), first + i, i);
    dispatch_map(result_count(), width);
  }
}

int Lowering::part_count(int steps, int invocations) const {
  if (steps <= kShortSum) return 1;
  const int wanted = std::min(divide_up(kEnoughInvocations, invocations), steps / kShortestPart);
  const int64_t room = device_.binding_bytes / padded_bytes(result_count(), sizeof(int64_t));
  const int parts = static_cast<int>(std::min<int64_t>(std::max(wanted, divide_up(steps, kLongestLoop)), room));
  return divide_up(steps, divide_up(steps, std::max(parts, 1)));
}

SplitSum Lowering::split_sum(int steps, int invocations, bool is_aligned) {
  SplitSum sum{.parts = part_count(steps, invocations), .part_size = 4 * quad_count(result_count())};
  sum.part_steps = divide_up(steps, sum.parts);
  out_.set("steps parts part_steps part_size", {steps, sum.parts, sum.part_steps, sum.part_size});
  if (sum.parts == 1) {
    write_output(is_aligned);
  } else {
    sum.partials = working(result_type(), sum.parts * sum.part_size);
    out_.write(0, sum.partials, is_aligned);
  }
  return sum;
}

void Lowering::finish_sum(SplitSum sum, bool is_maximum, const Expression& epilogue) {
  if (sum.parts == 1) return;
  const int size = sum.part_size;
  while (part_count(sum.parts, size / 4) > 1) {
    attach_copy({sum.partials, {1}}, {sum.parts * size}, size);
    out_.set("MAXIMUM inner quads", {is_maximum, size, size / 4});
    sum = split_sum(sum.parts, size / 4, true);
    out_.dispatch("reduce", sum.parts * size / 4, sum.part_steps * expression_cost_);
  }
  const int width = attach_epilogue(epilogue, result_count());
  const bool is_aligned = has_aligned_rows(result_count(), width);
  out_.set("PARTIALS MAXIMUM parts part_size", {1, is_maximum, sum.parts, size});
  out_.read("partials", sum.partials, is_aligned);
  write_output(is_aligned);
  expression_cost_ += sum.parts * kQuadCost;
  dispatch_map(result_count(), width);
}

void Lowering::lower(const op::Reduce& op) {
  const int outer = element_count(op.shape, 0, op.first);
  const int length = element_count(op.shape, op.first, op.last);
  const int after = element_count(op.shape, op.last, rank(op.shape));
  const bool along_rows = after == 1;
  const bool is_maximum = op.reduction == op::Reduction::Max;
  const int inner = along_rows ? length : after;
  const int width = attach(op.term, op.shape, operands(op.shape), inner);
  const int quads = inner / width * quad_count(width);
  const int invocations = along_rows ? outer : outer * quads;
  out_.set("ALONG_ROWS MAXIMUM inner quads", {along_rows, is_maximum, inner, quads});
  const SplitSum sum = split_sum(along_rows ? quads : length, invocations, !along_rows && is_whole_quads(width));
  out_.dispatch("reduce", invocations * sum.parts, std::min(sum.part_steps, kLongestLoop / 2) * expression_cost_);
  finish_sum(sum, is_maximum, {});
}

void Lowering::lower(const op::Cast& op) {
  const Tensor source = input(0);
  const bool to_float = op.type == ElementType::Float;
  // Any shader can read the host's bytes as floats.
  if (source.type == op.type || (to_float && out_.storage(source).element_size == 1 && !is_signed(source.type))) {
    tensors_[node().outputs[0]] = {source.storage, op.type};
    return;
  }
  out_.set("TO_FLOAT FROM_FLOAT", {to_float, source.type == ElementType::Float});
  out_.set_integer_type(to_float ? source.type : op.type);
  out_.read("source", source, true);
  write_output(true);
  out_.dispatch("cast", quad_count(result_count()), 4 * kQuadCost);
}

void Lowering::lower(const op::Random& op) {
  out_.set("stream", {static_cast<int>(op.stream)});
  out_.read("source", input(0), false);
  write_output(true);
  out_.dispatch("random", quad_count(result_count()), 4 * kQuadCost);
}

}  // namespace convlet::webgpu
