// A kernel is one node, planned for its shapes. Planning decides everything that could change a result: the method, the
// blocks and the order of sums. A run only computes, and its tasks may go to any thread.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "backend/node_cost.h"
#include "backend/probe.h"
#include "backend/simd/thread_pool.h"
#include "backend/simd/vector.h"
#include "graph/ops.h"

namespace convlet::simd {

using probe::Choice;

// A pointer to the place where a program keeps a tensor's address. That address changes between runs as the arena moves
// and variables are copied. Kernels for other types than Float convert the pointer.
using Address = float* const*;

class ElementLoop;
class Kernel;

struct Operand {
  Shape shape;
  Address address = nullptr;
  const float* constant = nullptr;  // the values, if they are known while planning
  ElementType type = ElementType::Float;
};

struct Operands {
  std::vector<Operand> in;
  std::vector<Operand> out;
  Kernel* producer = nullptr;  // of the input that is computed last, if that is known
};

// The element-wise work with which a kernel finishes its output. A later node may add sums to it.
struct LastWork {
  ElementLoop* loop = nullptr;
  int tasks = 0;  // that run it, each after ElementLoop::start_task
};

// Light work on this many floats takes a few microseconds: enough to be worth handing to another thread.
inline constexpr int kTaskFloats = 8192;
// A kernel whose pixels make fewer tasks than this also splits its channels, so that threads can share a small image.
inline constexpr int kEnoughTasks = 8;

// Runs a kernel's tasks on the thread pool, and gives them scratch memory. Scratch starts on a cache line, and holds
// nothing from node to node.
struct Executor {
  int threads = 1;
  float* shared = nullptr;
  float* locals = nullptr;
  int local_size = 0;
  NodeCost* costs = nullptr;  // while profiling: this node's, and then those of the nodes after it

  // Calls body(task, local scratch) for each task in [0, count).
  template <class Body>
  void each(int count, const Body& body) const {
    const auto task = [&](int index, int thread) { body(index, locals + thread * local_size); };
    const auto call = [](const void* context, int index, int thread) {
      (*static_cast<decltype(&task)>(context))(index, thread);
    };
    run_tasks(count, threads, call, &task);
  }

  // Calls body(begin, end, local scratch) for ranges of `grain` items that cover [0, count).
  template <class Body>
  void ranges(int count, int grain, const Body& body) const {
    grain = std::max(grain, 1);
    each(divide_up(count, grain),
         [&](int task, float* local) { body(task * grain, std::min(count, (task + 1) * grain), local); });
  }
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void run(const Executor& executor) = 0;
  // Asks it to note the extremes of each part of its output while that is in the cache. Gives the floats in which each
  // run leaves them, or none if it cannot.
  virtual std::span<const float> track_extremes() { return {}; }

  // Floats of scratch: for all threads together, and for each.
  int64_t shared_size = 0;
  int64_t local_size = 0;
  // Input 1 is a constant of which the kernel holds a packed copy, so the program need not keep the original.
  bool holds_filter = false;
  // It stands for several nodes, and adds to Executor::costs itself.
  bool counts_costs = false;
  LastWork last_work;
};

using KernelPtr = std::unique_ptr<Kernel>;

KernelPtr make_kernel(const op::Map& op, const Operands& operands);
KernelPtr make_kernel(const op::Cast& op, const Operands& operands);
KernelPtr make_kernel(const op::Conv& op, const Operands& operands);
KernelPtr make_kernel(const op::ConvInputGradient& op, const Operands& operands);
KernelPtr make_kernel(const op::ConvFilterGradient& op, const Operands& operands);
KernelPtr make_kernel(const op::MatMul& op, const Operands& operands);
KernelPtr make_kernel(const op::MaxPool& op, const Operands& operands);
KernelPtr make_kernel(const op::MaxPoolGradient& op, const Operands& operands);
KernelPtr make_kernel(const op::Reduce& op, const Operands& operands);
KernelPtr make_kernel(const op::Resample& op, const Operands& operands);
KernelPtr make_kernel(const op::Slice& op, const Operands& operands);
KernelPtr make_kernel(const op::Concat& op, const Operands& operands);
KernelPtr make_kernel(const op::Transpose& op, const Operands& operands);
KernelPtr make_kernel(const op::Gather& op, const Operands& operands);
KernelPtr make_kernel(const op::Random& op, const Operands& operands);
KernelPtr make_kernel(const op::TopK& op, const Operands& operands);
KernelPtr make_kernel(const op::Scatter& op, const Operands& operands);

// For a Map, Reduce, Slice or Transpose of integers or booleans.
KernelPtr make_integer_kernel(const Op& op, const Operands& operands);
// For a Resample of integers or booleans.
KernelPtr make_picking_kernel(const op::Resample& op, const Operands& operands);
// For a Concat of integers or booleans, or a Slice of them with a step of 1. Null for any other op.
KernelPtr make_runs_kernel(const Op& op, const Operands& operands);
// For the primitives of graph/quantization.h.
KernelPtr make_integer_convolution(const op::Conv& op, const Operands& operands);
KernelPtr make_extent_kernel(const Operands& operands);
KernelPtr make_code_kernel(const op::Cast& op, const Operands& operands);

}  // namespace convlet::simd
