#include "backend/simd/routines/element_loop.h"

#include <bit>
#include <utility>

#include "graph/error.h"

namespace convlet::simd {
namespace {

// A domain with a single axis is taken as rows of this length, from wherever a run begins.
constexpr int kFlatColumns = 256;
// Below this many elements, the time to compile a routine for four rows would never be won back.
constexpr int kLargeDomain = 512;
// From this many elements, rows that span several cache lines are read in order.
constexpr int kUncachedDomain = 1 << 14;

}  // namespace

ElementLoop::ElementLoop(Shape domain, Role role)
    : domain_(std::move(domain)), size_(element_count(domain_)), role_(role) {
  // Tasks hold whole groups of four rows. Those of a large tensor are longer, and so have fewer sums between them.
  const int columns = domain_.empty() ? 1 : domain_.back();
  const int most = std::clamp(size_ / 16, kTaskFloats / 2, 4 * kTaskFloats);
  grain_ = even_part(size_, most, 4 * (columns <= kTaskFloats / 2 ? columns : kFlatColumns));
}

bool ElementLoop::has_room(const Expression& expression, std::span<const Operand> inputs) const {
  return code_.size() + expression.code.size() <= 2 * kMaxInstructions &&
         streams_.size() + inputs.size() < kMostStreams;
}

// What two expressions share is computed once.
int ElementLoop::add_instruction(const Instruction& instruction) {
  for (int at = 0; at < std::ssize(code_); ++at) {
    const Instruction& other = code_[at];
    if (other.op == instruction.op && other.operands == instruction.operands &&
        std::bit_cast<int>(other.literal) == std::bit_cast<int>(instruction.literal)) {
      return at;
    }
  }
  code_.push_back(instruction);
  return static_cast<int>(code_.size()) - 1;
}

int ElementLoop::add_input(const Operand& input) {
  const std::vector<int> strides = broadcast_strides(input.shape, domain_);
  // Backwards, so that what is stored over an input is found before that input.
  for (int i = static_cast<int>(streams_.size()) - 1; i >= 0; --i) {
    if (tensors_[i].address == input.address && tensors_[i].strides == strides) return streams_[i].value;
  }
  code_.push_back({.op = Scalar::Input});
  add_stream(Stream::Use::Read, static_cast<int>(code_.size()) - 1, input, 0);
  return streams_.back().value;
}

void ElementLoop::add_stream(Stream::Use use, int value, const Operand& operand, int task_step) {
  expect(streams_.size() < kMostStreams, "fusion gives a node few operands");
  if (!empty() && element_count(operand.shape) == size_ && operand.address != tensors_[0].address) {
    side_tensors_.push_back(operand.address);
  }
  streams_.push_back({use, value});
  tensors_.push_back({operand.address, task_step, broadcast_strides(operand.shape, domain_)});
}

void ElementLoop::add(const Expression& expression, std::span<const Operand> inputs, std::span<const Operand> outputs,
                      Stream::Use use, int task_step) {
  const std::vector<bool> live = expression.live();
  std::vector<int> moved(live.size());
  for (size_t at = 0; at < live.size(); ++at) {
    if (!live[at]) continue;
    Instruction instruction = expression.code[at];
    for (int i = 0; i < 3; ++i) {
      instruction.operands[i] = i < operand_count(instruction.op) ? moved[instruction.operands[i]] : 0;
    }
    moved[at] = instruction.op == Scalar::Input ? add_input(inputs[instruction.input]) : add_instruction(instruction);
  }
  for (size_t i = 0; i < outputs.size(); ++i) add_stream(use, moved[expression.results[i]], outputs[i], task_step);
  merge_axes();
  for (size_t i = 0; i < streams_.size(); ++i) {
    const std::array<int, kMaxRank>& steps = tensors_[i].steps;
    streams_[i].column_step = steps[0];
    streams_[i].row_step = rank_ > 1 ? steps[1] : steps[0] * kFlatColumns;
  }
  const bool is_in_order =
      rank_ == 1 || sizes_[1] < 4 ||
      (size_ >= kUncachedDomain && sizes_[0] >= 2 * kLineFloats && (role_ == Role::Alone || !side_tensors_.empty()));
  const Unrolling unrolling = is_in_order ? Unrolling::Columns : Unrolling::Rows;
  routine_ = ElementRoutine(code_, streams_, rank_ > 1 ? sizes_[0] % 4 : 0,
                            size_ < kLargeDomain ? Unrolling::None : unrolling);
}

void ElementLoop::merge_axes() {
  rank_ = 0;
  for (int axis = rank(domain_) - 1; axis >= 0; --axis) {
    if (domain_[axis] == 1) continue;
    bool merges = rank_ > (role_ == Role::EpilogueOfColumns ? 1 : 0);
    for (Tensor& tensor : tensors_) {
      merges = merges && tensor.strides[axis] == tensor.steps[rank_ - 1] * sizes_[rank_ - 1];
      tensor.steps[rank_] = tensor.strides[axis];
    }
    if (merges) {
      sizes_[rank_ - 1] *= domain_[axis];
    } else {
      sizes_[rank_++] = domain_[axis];
    }
  }
  if (rank_ > 0) return;
  sizes_[rank_++] = 1;
  for (Tensor& tensor : tensors_) tensor.steps[0] = 1;
}

void ElementLoop::start_task(int task) const {
  for (const Tensor& tensor : tensors_) {
    if (tensor.task_step > 0) fill_floats(*tensor.address + task * tensor.task_step, 0, tensor.task_step);
  }
}

void ElementLoop::run_rectangle(int task, int begin, int rows, int columns) const {
  int index[kMaxRank];
  for (int axis = 0; axis < rank_; begin /= sizes_[axis++]) index[axis] = begin % sizes_[axis];
  float* addresses[kMostStreams];
  float** next = addresses;
  for (const Tensor& tensor : tensors_) {
    int offset = task * tensor.task_step;
    for (int axis = 0; axis < rank_; ++axis) offset += index[axis] * tensor.steps[axis];
    *next++ = *tensor.address + offset;
  }
  routine_.routine(static_cast<void*>(addresses), routine_.constants.data(), nullptr, rows, columns);
}

void ElementLoop::run(int task, int begin, int length, int count, int step) const {
  if (empty()) return;
  if (length == step) length *= std::exchange(count, 1);
  const int width = rank_ > 1 ? sizes_[0] : kFlatColumns;
  const auto rows_left = [&](int at) { return rank_ > 1 ? sizes_[1] - at / width % sizes_[1] : size_; };
  const bool is_rectangle = count > 1 && rank_ > 1 && step == width && begin % width + length <= width &&
                            (length % 4 == 0 || length % 4 == width % 4);
  for (int runs = 1; count > 0; count -= runs, begin += runs * step) {
    if (is_rectangle) {
      runs = std::min(count, rows_left(begin));
      run_rectangle(task, begin, runs, length);
      continue;
    }
    for (int at = begin, end = begin + length; at < end;) {
      const int columns = std::min(rank_ > 1 ? width - at % width : width, end - at);
      const int rows = columns == width ? std::min((end - at) / width, rows_left(at)) : 1;
      run_rectangle(task, at, rows, columns);
      at += rows * columns;
    }
  }
}

void ElementLoop::run(const Executor& executor) const {
  if (empty()) return;
  executor.each(task_count(), [&](int task, float* /*local*/) {
    start_task(task);
    run(task, task * grain_, std::min(grain_, size_ - task * grain_));
  });
}

}  // namespace convlet::simd
