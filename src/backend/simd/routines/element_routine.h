// The routine that evaluates an Expression over a rectangle of elements, and stores or reduces each result. It takes
// four vectors at a time.
#pragma once

#include "backend/simd/routines/routine.h"
#include "graph/expression.h"

namespace convlet::simd {

// The longest expression that fusion may give a node.
inline constexpr int kMaxInstructions = 64;

// How an operand lies under the rectangle, and what happens to it.
struct Stream {
  enum class Use : uint8_t { Read, Store, Sum, Max };  // a reduction joins what is there

  Use use = Use::Read;
  int value = 0;        // the instruction that reads it, or whose result it takes
  int column_step = 0;  // 0 or 1
  int row_step = 0;
};

// Where those four lie.
enum class Unrolling : uint8_t {
  None,     // a shorter routine, which takes only one
  Rows,     // what is the same for all rows, such as a batch norm's terms and sums, is moved once for four
  Columns,  // memory is read in order, which matters more for a tensor that is not in the cache
};

struct ElementRoutine {
  // Its parameters are a table with each stream's address, `constants`, nothing, the rows and the columns. With four or
  // more rows, the columns are a multiple of 4, or that plus `tail`.
  Routine routine;
  std::vector<float> constants;

  ElementRoutine() = default;
  ElementRoutine(const std::vector<Instruction>& code, const std::vector<Stream>& streams, int tail,
                 Unrolling unrolling);
};

}  // namespace convlet::simd
