#include "backend/simd/routines/epilogue.h"

namespace convlet::simd {
namespace {

bool is_product(const Instruction& instruction) { return instruction.op == Scalar::Input && instruction.input == 0; }

// The only instruction that uses the one at `head`, and only once, or -1.
int sole_user(const Expression& expression, int head) {
  int user = -1;
  int uses = expression.results[0] == head ? 1 : 0;
  for (size_t at = 0; at < expression.code.size(); ++at) {
    for (int i = 0; i < operand_count(expression.code[at].op); ++i) {
      if (expression.code[at].operands[i] != head) continue;
      user = static_cast<int>(at);
      ++uses;
    }
  }
  return uses == 1 ? user : -1;
}

}  // namespace

Expression take_scale_and_bias(Expression& epilogue, const Operands& operands) {
  std::vector<Instruction>& code = epilogue.code;
  const int product = static_cast<int>(std::ranges::find_if(code, is_product) - code.begin());
  if (std::ranges::count_if(code, is_product) != 1) return {};
  Expression factors = epilogue;
  factors.results.clear();
  int head = product;
  for (const Scalar op : {Scalar::Mul, Scalar::Add}) {
    const int next = sole_user(epilogue, head);
    if (next < 0 || code[next].op != op) return {};
    factors.results.push_back(code[next].operands[code[next].operands[0] == head ? 1 : 0]);
    head = next;
  }
  const std::vector<bool> live = factors.live();
  for (size_t at = 0; at < code.size(); ++at) {
    if (!live[at] || code[at].op != Scalar::Input) continue;
    const Shape& shape = operands.in[code[at].input + 1].shape;
    if (!shape.empty() && element_count(shape) != shape.back()) return {};
  }
  code[head] = code[product];
  if (epilogue.results[0] == head) code.clear();
  return factors;
}

Epilogue::Epilogue(Expression expression, const Operands& operands, bool applies_bias_and_clamp, ElementLoop::Role role)
    : rest(operands.out[0].shape, role) {
  if (expression.empty()) return;
  std::vector<Instruction>& code = expression.code;
  if (applies_bias_and_clamp && std::ranges::count_if(code, is_product) == 1) {
    int head = static_cast<int>(std::ranges::find_if(code, is_product) - code.begin());
    for (int next = sole_user(expression, head); next >= 0 && absorb(expression, code[next], head, operands);
         next = sole_user(expression, head)) {
      code[next] = code[head];
      head = next;
    }
    if (expression.results[0] == head) return;
  }
  std::vector<Operand> inputs(operands.in.begin() + 1, operands.in.end());
  inputs[0] = operands.out[0];
  rest.add(expression, inputs, operands.out);
}

// Takes `next` into the store, which adds the bias, then raises to the low bound, then lowers to the high one.
bool Epilogue::absorb(const Expression& expression, const Instruction& next, int head, const Operands& operands) {
  if (operand_count(next.op) < 2 || high_ != kInfinity) return false;
  const bool leads = next.operands[0] == head;
  const Instruction& other = expression.code[next.operands[leads ? 1 : 0]];
  const bool unbounded = low_ == -kInfinity;
  if (next.op == Scalar::Add && other.op == Scalar::Input && !bias_ && unbounded) {
    const Operand& bias = operands.in[other.input + 1];
    const int channels = operands.out[0].shape.back();
    if (element_count(bias.shape) != channels || (channels > 1 && bias.shape.back() != channels)) return false;
    bias_ = bias.address;
    return true;
  }
  if (!leads || other.op != Scalar::Literal) return false;
  if (next.op == Scalar::Min) {
    high_ = other.literal;
  } else if (next.op == Scalar::Max && unbounded) {
    low_ = other.literal;
  } else if (next.op == Scalar::Clamp && unbounded && expression.code[next.operands[2]].op == Scalar::Literal) {
    low_ = other.literal;
    high_ = expression.code[next.operands[2]].literal;
  } else {
    return false;
  }
  return true;
}

void Epilogue::note_parts(Choice choice) const {
  if (has_bias()) probe::note(Choice::Bias);
  if (has_low() || has_high()) probe::note(Choice::Clamp);
  if (!rest.empty()) probe::note(choice);
}

}  // namespace convlet::simd
