// The positions of each row's largest or smallest elements. A heap holds the best so far, with the worst on top, so
// most elements cost one comparison.
#include <bit>
#include <limits>

#include "backend/simd/kernel.h"

namespace convlet::simd {
namespace {

struct Candidate {
  int64_t key;  // the larger the better
  int position;

  bool is_worse_than(const Candidate& other) const {
    return key != other.key ? key < other.key : position > other.position;
  }
};

// Replaces the top of the heap.
[[gnu::noinline]] void replace_worst(Candidate* heap, int count, Candidate next) {
  int at = 0;
  for (int child = 1; child < count; child = 2 * at + 1) {
    if (child + 1 < count && heap[child + 1].is_worse_than(heap[child])) ++child;
    if (!heap[child].is_worse_than(next)) break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = next;
}

class TopKKernel final : public Kernel {
 public:
  [[clang::minsize]] TopKKernel(const op::TopK& op, const Operands& operands)
      : op_(op),
        input_(operands.in[0].address),
        output_(operands.out[0].address),
        type_(operands.in[0].type),
        rows_(operands.in[0].shape[0]),
        size_(operands.in[0].shape[1]) {
    local_size = int64_t{op.count} * (sizeof(Candidate) / sizeof(float));
  }

  void run(const Executor& executor) override {
    executor.ranges(rows_, kTaskFloats / size_, [&](int begin, int end, float* local) {
      for (int row = begin; row < end; ++row) search(row, reinterpret_cast<Candidate*>(local));
    });
  }

 private:
  static constexpr int64_t kLeastKey = std::numeric_limits<int64_t>::min();

  // An integer that orders as the element does.
  int64_t key_of(int index) const {
    if (type_ != ElementType::Float) {
      return load_integer(*input_, index, type_) ^ (type_ == ElementType::Uint64 ? kLeastKey : 0);
    }
    const int bits = std::bit_cast<int>((*input_)[index]);
    const int size = bits & std::numeric_limits<int>::max();
    if (size > std::bit_cast<int>(kInfinity)) return ~kLeastKey;
    return bits < 0 ? -size : size;
  }

  void search(int row, Candidate* heap) const {
    std::fill_n(heap, op_.count, Candidate{kLeastKey, size_});
    for (int position = 0; position < size_; ++position) {
      const Candidate next{key_of(row * size_ + position) ^ (op_.smallest ? -1 : 0), position};
      if (heap->is_worse_than(next)) replace_worst(heap, op_.count, next);
    }
    int32_t* positions = reinterpret_cast<int32_t*>(*output_) + row * op_.count;
    for (int left = op_.count - 1; left >= 0; --left) {
      positions[left] = heap->position;
      replace_worst(heap, left, heap[left]);
    }
  }

  op::TopK op_;
  Address input_;
  Address output_;
  ElementType type_;
  int rows_;
  int size_;
};

}  // namespace

[[clang::minsize]] KernelPtr make_kernel(const op::TopK& op, const Operands& operands) {
  return std::make_unique<TopKKernel>(op, operands);
}

}  // namespace convlet::simd
