#include "graph/expression.h"

namespace convlet {

std::vector<bool> Expression::live() const {
  std::vector<bool> live(code.size());
  for (const int result : results) live[result] = true;
  for (int at = static_cast<int>(code.size()) - 1; at >= 0; --at) {
    for (int i = 0; live[at] && i < operand_count(code[at].op); ++i) live[code[at].operands[i]] = true;
  }
  return live;
}

}  // namespace convlet
