// Element-wise nodes: the interpreter, over ranges of whole blocks.
#include "backend/simd/interpreter.h"
#include "graph/error.h"

namespace convlet::simd {
namespace {

class MapKernel final : public Kernel {
 public:
  MapKernel(const op::Map& op, const Operands& operands)
      : interpreter_(op.expression, op.shape, operands.in), count_(element_count(op.shape)) {
    for (const Operand& output : operands.out) outputs_.push_back(output.address);
    // A long expression is worth splitting among threads at a smaller size. Large tensors get long tasks, which repeat
    // less set-up.
    const int shortest = op.expression.code.size() > 12 ? kTaskFloats / 2 : kTaskFloats;
    grain_ = even_part(count_, std::max(shortest, count_ / 64), interpreter_.block());
    local_size = interpreter_.local_size();
    probe::note(Choice::Loops, interpreter_.loop_count());
  }

  void run(const Executor& executor) override {
    executor.ranges(count_, grain_, [&](int begin, int end, float* local) {
      Interpreter::Frame(interpreter_, local).store(begin, end, outputs_.data());
    });
  }

 private:
  Interpreter interpreter_;
  std::vector<Address> outputs_;
  int count_;
  int grain_;
};

}  // namespace

KernelPtr make_kernel(const op::Map& op, const Operands& operands) { return std::make_unique<MapKernel>(op, operands); }

}  // namespace convlet::simd
