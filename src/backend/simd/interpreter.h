// Evaluates an Expression a block of elements at a time: each instruction is one tight loop over a block that stays in
// L1, so dispatch costs little. Instructions that depend only on scalars run once a task, and so do those that depend
// only on vectors that repeat within a block, such as a batch norm's per-channel terms.
#pragma once

#include <array>
#include <span>

#include "backend/simd/kernel.h"
#include "backend/simd/loops.h"

namespace convlet::simd {

// The interpreter keeps its tables on the stack, with an entry for each instruction.
inline constexpr int kMaxInstructions = 64;

class Interpreter {
 public:
  // Where it can, the block's length is made a multiple of `period`.
  Interpreter(const Expression& expression, const Shape& domain, std::span<const Operand> inputs, int period = 1);

  int block() const { return block_; }
  int local_size() const { return register_count_ * register_size(); }
  // The arithmetic loops that run over every block: those that are neither hoisted nor merged into another.
  int loop_count() const;

  // The registers of one task that runs the interpreter. Positions count elements of the domain.
  class Frame {
   public:
    Frame(const Interpreter& interpreter, float* local);
    // Writes [begin, end) of each result. An output may also be an input, if its result depends on every use of that.
    void store(int begin, int end, const Address* outputs);
    // The first result for at most block() elements, valid until the next call.
    const float* evaluate(int begin, int count);

   private:
    void compute(int begin, int count, const Address* outputs);
    void execute(int index, int begin, int count, float* target);

    const Interpreter& interpreter_;
    float* registers_;
    int phase_ = -1;  // of the Periodic values in the registers
    int phase_count_ = 0;
    std::array<const float*, kMaxInstructions> values_;
  };

 private:
  // How often a value changes: never, with the position within a period, or with the position. A Merged value is never
  // stored, because its only user's loop computes it too.
  enum class Variation : uint8_t { Uniform, Periodic, Varying, Merged };

  // An input's walk through the domain, last axis first, with neighbouring axes merged where they can be.
  struct InputWalk {
    Address address = nullptr;
    int rank = 0;
    std::array<int, kMaxRank> sizes{};
    std::array<int, kMaxRank> strides{};

    InputWalk() = default;
    InputWalk(const Operand& input, const Shape& domain);
    bool whole() const { return rank == 1 && strides[0] == 1; }
    void gather(float* to, int begin, int count) const;
  };

  struct Step {
    Instruction instruction;

    int operand_count = 0;
    std::array<int, 4> operands{};  // steps

    LoopFunction loop = nullptr;
    InputWalk source;
    Variation variation = Variation::Uniform;
    int register_index = 0;
    int output = -1;  // the result that it can write directly
  };

  // A fill may run a vector past its end.
  int register_size() const { return block_ + 16; }
  void pair_steps();
  void assign_registers();

  std::vector<Step> steps_;
  std::vector<int> results_;
  int period_ = 1;
  int block_ = 0;
  int register_count_ = 0;
};

}  // namespace convlet::simd
