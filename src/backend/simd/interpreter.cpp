#include "backend/simd/interpreter.h"

#include <numeric>

#include "graph/error.h"

namespace convlet::simd {
namespace {

// A dozen of the interpreter's registers, at this many floats each, fill half of a 32 KB L1.
constexpr int kUsualBlock = 384;
constexpr int kLongestBlock = 1024;

// The least common multiple of `period` and kStride, if a block can be that long, or 0.
int block_unit(int64_t period) {
  const int64_t unit = std::lcm<int64_t>(period, kStride);
  return unit <= kLongestBlock ? static_cast<int>(unit) : 0;
}

}  // namespace

Interpreter::InputWalk::InputWalk(const Operand& input, const Shape& domain) : address(input.address) {
  const std::vector<int> steps = broadcast_strides(input.shape, domain);
  for (int axis = convlet::rank(domain) - 1; axis >= 0; --axis) {
    if (domain[axis] == 1) continue;
    if (rank > 0 && steps[axis] == strides[rank - 1] * sizes[rank - 1]) {
      sizes[rank - 1] *= domain[axis];
    } else {
      sizes[rank] = domain[axis];
      strides[rank++] = steps[axis];
    }
  }
}

void Interpreter::InputWalk::gather(float* to, int begin, int count) const {
  std::array<int, kMaxRank> index;
  int offset = 0;
  for (int axis = 0; axis < rank; ++axis) {
    index[axis] = begin % sizes[axis];
    begin /= sizes[axis];
    offset += index[axis] * strides[axis];
  }
  const float* from = *address;
  for (int skipped = index[0]; count > 0; skipped = 0) {
    const int length = std::min(count, sizes[0] - skipped);
    if (strides[0] == 0) {
      const Vec value = load_splat(from + offset);
      for (int i = 0; i < length; i += 4) simd::store(to + i, value);
    } else {
      copy_floats(to, from + offset, length);
      offset -= skipped;
    }
    to += length;
    count -= length;
    for (int axis = 1; axis < rank; ++axis) {
      offset += strides[axis];
      if (++index[axis] < sizes[axis]) break;
      offset -= strides[axis] * sizes[axis];
      index[axis] = 0;
    }
  }
}

[[clang::minsize]] Interpreter::Interpreter(const Expression& expression, const Shape& domain,
                                            std::span<const Operand> inputs, int period)
    : period_(block_unit(period) != 0 ? period : 1) {
  const std::vector<Instruction>& code = expression.code;
  expect(code.size() <= kMaxInstructions, "fusion keeps expressions short");
  const std::vector<bool> live = expression.live();

  std::array<int, kMaxInstructions> step_of{};
  for (size_t at = 0; at < code.size(); ++at) {
    if (!live[at]) continue;
    Step step{code[at]};
    auto& [op, operands, input, literal] = step.instruction;
    if (op == Scalar::Pow && code[operands[1]].op == Scalar::Literal && code[operands[1]].literal == 2) {
      op = Scalar::Mul;
      operands[1] = operands[0];
    }
    step.loop = loop_of(op);
    step.operand_count = operand_count(op);
    for (int i = 0; i < step.operand_count; ++i) {
      step.operands[i] = step_of[operands[i]];
      step.variation = std::max(step.variation, steps_[step.operands[i]].variation);
    }
    if (op == Scalar::Input) step.source = InputWalk(inputs[input], domain);
    if (op == Scalar::Input && element_count(inputs[input].shape) > 1) {
      const InputWalk& source = step.source;
      const bool repeats = source.rank == 2 && source.strides[0] == 1;
      const int64_t joint = repeats ? std::lcm<int64_t>(period_, source.sizes[0]) : 0;
      step.variation = repeats && block_unit(joint) != 0 ? Variation::Periodic : Variation::Varying;
      if (step.variation == Variation::Periodic) period_ = static_cast<int>(joint);
    }
    step_of[at] = static_cast<int>(steps_.size());
    steps_.push_back(step);
  }
  for (const int result : expression.results) {
    steps_[step_of[result]].output = static_cast<int>(results_.size());
    results_.push_back(step_of[result]);
  }
  block_ = std::max(kUsualBlock / block_unit(period_), 1) * block_unit(period_);
  pair_steps();
  assign_registers();
}

int Interpreter::loop_count() const {
  int count = 0;
  for (const Step& step : steps_) count += step.variation == Variation::Varying && step.operand_count > 0 ? 1 : 0;
  return count;
}

[[clang::minsize]] void Interpreter::pair_steps() {
  std::array<int, kMaxInstructions> uses{};
  for (const Step& step : steps_) {
    for (int i = 0; i < step.operand_count; ++i) ++uses[step.operands[i]];
  }
  for (Step& second : steps_) {
    for (int position = 0; position < second.operand_count; ++position) {
      Step& first = steps_[second.operands[position]];
      if (first.variation != Variation::Varying || first.output >= 0 || uses[second.operands[position]] > 1) continue;
      const LoopFunction loop = loop_of_pair(first.instruction.op, second.instruction.op, position);
      if (loop && first.operand_count == 2) {
        second.operands = {first.operands[0], first.operands[1], second.operands[1 - position], second.operands[2]};
        second.loop = loop;
        ++second.operand_count;
      } else if (first.instruction.op == Scalar::Sigmoid && second.instruction.op == Scalar::Mul &&
                 first.operands[0] == second.operands[1 - position]) {
        second.operands = first.operands;
        second.loop = loop_of_swish();
        second.operand_count = 1;
      } else {
        continue;
      }
      first.variation = Variation::Merged;
      first.operand_count = 0;
      break;
    }
  }
}

// A Varying value's register is free again after its last use. All others must outlast the block.
[[clang::minsize]] void Interpreter::assign_registers() {
  const int count = static_cast<int>(steps_.size());
  std::array<int, kMaxInstructions> last_use{};
  for (int at = 0; at < count; ++at) {
    for (int i = 0; i < steps_[at].operand_count; ++i) last_use[steps_[at].operands[i]] = at;
  }
  for (const int result : results_) last_use[result] = count;
  std::array<int, kMaxInstructions> busy_until{};
  for (int at = 0; at < count; ++at) {
    if (steps_[at].variation == Variation::Merged) continue;
    const bool varies = steps_[at].variation == Variation::Varying;
    int register_index = varies ? 0 : register_count_;
    while (register_index < register_count_ && busy_until[register_index] > at) ++register_index;
    register_count_ = std::max(register_count_, register_index + 1);
    busy_until[register_index] = varies ? last_use[at] : count;
    steps_[at].register_index = register_index;
  }
}

Interpreter::Frame::Frame(const Interpreter& interpreter, float* local) : interpreter_(interpreter), registers_(local) {
  for (size_t at = 0; at < interpreter_.steps_.size(); ++at) {
    if (interpreter_.steps_[at].variation == Variation::Uniform) execute(static_cast<int>(at), 0, kStride, nullptr);
  }
}

// Computes one step into `target`, or else into its register. Loops run on to a multiple of kStride, so tensors are
// used in place only where `count` is such a multiple.
void Interpreter::Frame::execute(int index, int begin, int count, float* target) {
  const Step& step = interpreter_.steps_[index];
  const Instruction& instruction = step.instruction;
  float* to = target ? target : registers_ + step.register_index * interpreter_.register_size();
  values_[index] = to;
  if (instruction.op == Scalar::Literal) {
    fill_floats(to, instruction.literal, count);
  } else if (instruction.op != Scalar::Input) {
    Loop loop{to, count, {to, to, to, to}, {}};
    for (int i = 0; i < step.operand_count; ++i) {
      loop.from[i] = values_[step.operands[i]];
      loop.steps[i] = interpreter_.steps_[step.operands[i]].variation == Variation::Uniform ? 0 : kStride;
    }
    step.loop(loop);
  } else if (step.variation == Variation::Uniform) {
    fill_floats(to, **step.source.address, count);
  } else if (step.source.whole() && count % kStride == 0) {
    values_[index] = *step.source.address + begin;
  } else {
    step.source.gather(to, begin, count);
  }
}

void Interpreter::Frame::compute(int begin, int count, const Address* outputs) {
  const int phase = begin % interpreter_.period_;
  const bool stale = phase != phase_ || count > phase_count_;
  if (stale) {
    phase_ = phase;
    phase_count_ = count;
  }
  const bool in_place = outputs != nullptr && count % kStride == 0;
  const int steps = static_cast<int>(interpreter_.steps_.size());
  for (int at = 0; at < steps; ++at) {
    const Step& step = interpreter_.steps_[at];
    if (step.variation == Variation::Varying) {
      const bool direct = in_place && step.output >= 0 && step.instruction.op != Scalar::Input;
      execute(at, begin, count, direct ? *outputs[step.output] + begin : nullptr);
    } else if (step.variation == Variation::Periodic && stale) {
      execute(at, begin, count, nullptr);
    }
  }
}

void Interpreter::Frame::store(int begin, int end, const Address* outputs) {
  for (; begin < end; begin += interpreter_.block_) {
    const int count = std::min(interpreter_.block_, end - begin);
    compute(begin, count, outputs);
    for (size_t i = 0; i < interpreter_.results_.size(); ++i) {
      const int result = interpreter_.results_[i];
      float* to = *outputs[i] + begin;
      if (interpreter_.steps_[result].variation == Variation::Uniform) {
        fill_floats(to, *values_[result], count);
      } else if (values_[result] != to) {
        copy_floats(to, values_[result], count);
      }
    }
  }
}

const float* Interpreter::Frame::evaluate(int begin, int count) {
  const int result = interpreter_.results_[0];
  const Step& step = interpreter_.steps_[result];
  if (step.source.whole()) return *step.source.address + begin;
  compute(begin, count, nullptr);
  if (step.variation == Variation::Uniform) {
    fill_floats(registers_ + step.register_index * interpreter_.register_size(), *values_[result], count);
  }
  return values_[result];
}

}  // namespace convlet::simd
