// A GroupedRun. A task takes a shard of the groups through all the run's nodes, in its thread's scratch. Kernels keep
// their tensors' addresses, so each thread has kernels of its own.
#include <optional>

#include "backend/simd/kernel_list.h"
#include "backend/simd/shards.h"

namespace convlet::simd {
namespace {

class GroupedKernel final : public Kernel {
 public:
  GroupedKernel(const GroupedRun& run, const Operands& operands, int threads)
      : groups_(run.groups), shards_(std::min(groups_, kMostShards)), threads_(std::min(threads, shards_)) {
    const Graph& body = run.body->graph;
    for (size_t i = 0; i < body.inputs.size(); ++i) add_port(body, body.inputs[i], operands.in[i], false);
    for (size_t i = 0; i < body.outputs.size(); ++i) add_port(body, body.outputs[i], operands.out[i], true);
    probe::note(Choice::Grouped);
    for (int thread = 0; thread < threads_; ++thread) bodies_.push_back(std::make_unique<KernelList>(*run.body, 1));
    local_size = bodies_[0]->working_size();
    counts_costs = true;
  }

  void run(const Executor& executor) override {
    Executor fewer = executor;
    fewer.threads = threads_;
    fewer.each(shards_, [&](int shard, float* local) {
      const auto thread = static_cast<int>((local - executor.locals) / executor.local_size);
      KernelList& body = *bodies_[thread];
      body.place(local);
      const int first = groups_ * shard / shards_;
      for (int group = first; group < groups_ * (shard + 1) / shards_; ++group) {
        run_group(body, group, thread == 0 ? executor.costs : nullptr);
        for (const Port& sum : sums_) {
          float* total = shard == 0 ? *sum.address : executor.shared + sum.offset + (shard - 1) * sum.size;
          (group == first ? copy_floats : add_floats)(total, *body.address(sum.value), sum.size);
        }
      }
    });
    for (const Port& sum : sums_)
      add_shards(*sum.address, executor.shared + sum.offset, shards_ - 1, sum.size, executor);
  }

 private:
  static constexpr int kMostShards = 16;

  struct Port {
    ValueId value;  // of the body
    Address address;
    int size;    // in the body
    int offset;  // of a tensor, from one group to the next; of a sum, its shards' place in shared scratch
  };

  void add_port(const Graph& body, ValueId value, const Operand& operand, bool is_output) {
    const int size = element_count(body.shape(value));
    const bool is_whole = size == element_count(operand.shape);
    if (is_output && is_whole) {
      sums_.push_back({value, operand.address, size, static_cast<int>(shared_size)});
      shared_size += int64_t{shards_ - 1} * size;
    } else {
      tensors_.push_back({value, operand.address, size, is_whole ? 0 : size});
    }
  }

  // The times of the calling thread stand for all.
  void run_group(KernelList& body, int group, NodeCost* costs) const {
    for (const Port& tensor : tensors_) body.set_address(tensor.value, *tensor.address + group * tensor.offset);
    const Executor executor = body.executor();
    std::optional<Stopwatch> stopwatch;
    if (costs != nullptr) stopwatch.emplace();
    for (const KernelList::Call& call : body.calls()) {
      call.kernel->run(executor);
      if (stopwatch) costs++->milliseconds += stopwatch->lap();
    }
  }

  int groups_;
  int shards_;
  int threads_;
  std::vector<Port> tensors_;
  std::vector<Port> sums_;
  std::vector<std::unique_ptr<KernelList>> bodies_;  // by thread
};

}  // namespace

KernelPtr make_grouped_kernel(const GroupedRun& run, const Operands& operands, int threads) {
  return std::make_unique<GroupedKernel>(run, operands, threads);
}

}  // namespace convlet::simd
