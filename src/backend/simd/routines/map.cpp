// Element-wise nodes.
#include "backend/simd/routines/element_loop.h"

namespace convlet::simd {
namespace {

class MapKernel final : public Kernel {
 public:
  MapKernel(const op::Map& op, const Operands& operands) : loop_(op.shape) {
    loop_.add(op.expression, operands.in, operands.out);
    last_work = {&loop_, loop_.task_count()};
  }

  void run(const Executor& executor) override { loop_.run(executor); }

 private:
  ElementLoop loop_;
};

}  // namespace

KernelPtr make_kernel(const op::Map& op, const Operands& operands) { return std::make_unique<MapKernel>(op, operands); }

}  // namespace convlet::simd
