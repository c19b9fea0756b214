// The element-wise work of one kernel: expressions over one domain, whose results are stored or reduced. It cuts any
// range of the domain into rectangles for one routine.
#pragma once

#include "backend/simd/kernel.h"
#include "backend/simd/routines/element_routine.h"

namespace convlet::simd {

class ElementLoop {
 public:
  enum class Role : uint8_t {
    Alone,
    Epilogue,           // it finds its tensors in the cache
    EpilogueOfColumns,  // of a kernel that finishes a part of the last axis at a time
  };

  explicit ElementLoop(Shape domain, Role role = Role::Alone);

  bool empty() const { return streams_.empty(); }
  const Shape& domain() const { return domain_; }
  // Whether another expression over these inputs would still fit.
  bool has_room(const Expression& expression, std::span<const Operand> inputs) const;

  // Adds an expression with an output for each result. An input that an earlier expression stores is taken from that.
  // An output may also be an input, if its result depends on every use of that. With a `task_step`, each task has its
  // own output, so many floats after the last one's.
  void add(const Expression& expression, std::span<const Operand> inputs, std::span<const Operand> outputs,
           Stream::Use use = Stream::Use::Store, int task_step = 0);

  // The tensors of the domain's size but the first, which in an epilogue is the product.
  const std::vector<Address>& side_tensors() const { return side_tensors_; }
  // Sets the sums of one task to zero.
  void start_task(int task) const;
  // Does `count` runs of `length` elements, which start `step` apart.
  void run(int task, int begin, int length, int count = 1, int step = 0) const;

  // Does the whole domain, in task_count() tasks.
  void run(const Executor& executor) const;
  int task_count() const { return divide_up(size_, grain_); }

 private:
  // Each is one more stream through the cache.
  static constexpr int kMostStreams = 20;

  struct Tensor {
    Address address;
    int task_step;
    std::vector<int> strides;         // along the domain's axes
    std::array<int, kMaxRank> steps;  // along the merged ones
  };

  int add_instruction(const Instruction& instruction);
  int add_input(const Operand& input);
  void add_stream(Stream::Use use, int value, const Operand& operand, int task_step);
  void merge_axes();
  void run_rectangle(int task, int begin, int rows, int columns) const;

  Shape domain_;
  int size_;
  int grain_;
  Role role_;
  // The domain with neighbouring axes merged where all tensors allow it: the columns, the rows, and then the others.
  int rank_ = 0;
  std::array<int, kMaxRank> sizes_{};
  std::vector<Instruction> code_;
  std::vector<Stream> streams_;
  std::vector<Tensor> tensors_;  // by stream
  std::vector<Address> side_tensors_;
  ElementRoutine routine_;
};

}  // namespace convlet::simd
