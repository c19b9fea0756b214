// Buffers, programs and their memory. A program binds a list of kernels to its variables, inputs and outputs.
#include "backend/simd/simd_backend.h"

#include <cmath>
#include <optional>
#include <utility>

#include "backend/host_readback.h"
#include "backend/simd/kernel_list.h"
#include "backend/simd/memory.h"
#include "backend/simd/pooled_gradient.h"
#include "backend/simd/routines/element_routine.h"
#include "backend/simd/variable_storage.h"
#include "graph/error.h"

namespace convlet::simd {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

class HostBuffer : public Buffer {
 public:
  explicit HostBuffer(int64_t byte_count) : byte_count_(static_cast<size_t>(byte_count)) {}

  void write(Bytes bytes) override {
    expect(bytes.size() == byte_count_, "a write fills the whole tensor");
    copy_bytes(data(), bytes.data(), byte_count_);
  }

  void read(Readback& into) override {
    copy_bytes(static_cast<HostReadback&>(into).reserve(byte_count_).data(), data(), byte_count_);
  }

  virtual float* data() = 0;
  // The buffer's size in floats, rounded up.
  int size() const { return static_cast<int>(divide_up(byte_count_, sizeof(float))); }

 private:
  size_t byte_count_;
};

class VariableBuffer final : public HostBuffer {
 public:
  explicit VariableBuffer(int size) : HostBuffer(size * kFloatBytes), storage(size) {}

  float* data() override { return storage.overwrite(); }
  void read(Readback& into) override { static_cast<HostReadback&>(into).share(storage.share()); }
  void assign(const Floats& values, int /*count*/) override { storage.assign(values); }
  int64_t missing_bytes() const override { return storage.missing_bytes(); }

  VariableStorage storage;
};

void poison(float* data, int64_t size) { std::fill_n(data, size, kNaN); }

class SimdProgram final : public Program {
 public:
  SimdProgram(const Plan& plan, std::span<Buffer* const> variables, const BackendOptions& options, Memory& workspace)
      : workspace_(workspace), poisons_(options.poison), kernels_(plan, std::clamp(options.threads, 1, max_threads())) {
    const Graph& graph = plan.graph;
    for (const Node& node : graph.nodes()) {
      if (const auto* variable = std::get_if<op::Variable>(&node.op)) {
        reads_.push_back({node.outputs[0], static_cast<VariableBuffer*>(variables[variable->index])});
      }
    }
    for (size_t i = 0; i < graph.updates.size(); ++i) {
      const auto [variable, value] = graph.updates[i];
      updates_.push_back(
          {value, static_cast<VariableBuffer*>(variables[variable]), graph.producer_index(value), plan.in_place[i]});
      updates_.back().variable->storage.expect_updates(plan.in_place[i]);
    }
    node_count_ = graph.node_count();
    for (const ValueId value : graph.inputs) inputs_.emplace_back(*this, graph, value);
    for (const ValueId value : graph.outputs) {
      outputs_.emplace_back(*this, graph, value);
      if (!graph.type(value).is_one_float()) continue;
      gate_operands_.push_back(kernels_.address(value));
      gate_position_ = std::max(gate_position_, graph.producer_index(value) + 1);
    }
  }

  bool ready() override { return true; }
  Buffer& input(int index) override { return inputs_[index]; }
  Buffer& output(int index) override { return outputs_[index]; }
  int64_t working_bytes() const override { return kernels_.working_size() * static_cast<int64_t>(sizeof(float)); }

  void set_update_gate(const std::function<bool(bool)>& gate) override { gate_ = gate; }

  void run(std::span<NodeCost> costs) override {
    take_workspace();
    for (const Binding& read : reads_) kernels_.set_address(read.value, read.variable->storage.values());
    if (probe::is_linked() && poisons_) poison_tensors();
    run_nodes(0, gate_position_, costs);
    const auto is_finite = [](Address operand) { return std::isfinite(**operand); };
    if (gate_ && !gate_(std::ranges::all_of(gate_operands_, is_finite))) return;
    run_nodes(gate_position_, node_count_, costs);
    for (const Binding& update : updates_) update.variable->storage.finish_update(update.in_place);
  }

 private:
  class Port final : public HostBuffer {
   public:
    Port(SimdProgram& program, const Graph& graph, ValueId value)
        : HostBuffer(graph.byte_count(value)), program_(&program), address_(program.kernels_.address(value)) {}

    float* data() override {
      program_->take_workspace();
      return *address_;
    }

   private:
    SimdProgram* program_;
    Address address_;
  };

  struct Binding {
    ValueId value;
    VariableBuffer* variable;
    // Of an update:
    int node = 0;
    bool in_place = false;
  };

  // Runs the nodes at the positions in [first, end).
  void run_nodes(int first, int end, std::span<NodeCost> costs) {
    for (const auto& [value, variable, node, in_place] : updates_) {
      if (node < first || node >= end) continue;
      float* values = variable->storage.begin_update(in_place);
      kernels_.set_address(value, values);
      if (probe::is_linked() && poisons_ && !in_place) poison(values, variable->size());
    }
    Executor executor = kernels_.executor();
    std::optional<Stopwatch> stopwatch;
    if (!costs.empty()) stopwatch.emplace();
    for (const KernelList::Call& call : kernels_.calls()) {
      if (call.node < first || call.node >= end) continue;
      if (probe::is_linked() && poisons_) poison(executor.shared, kernels_.working_size() - kernels_.arena_size());
      if (stopwatch) executor.costs = &costs[call.node];
      call.guard.run(*call.kernel, executor, workspace_);
      if (stopwatch) executor.costs->milliseconds += stopwatch->lap() * (call.kernel->counts_costs ? 0 : 1);
    }
  }

  void take_workspace() {
    if (workspace_.size() < kernels_.working_size()) {
      workspace_ = {};  // first, so that the two are never held together
      workspace_ = Memory(kernels_.working_size());
    }
    kernels_.place(workspace_.data());
  }

  void poison_tensors() {
    // Poisons the gaps between the inputs. Each gap runs up to the next input.
    float* const arena_end = kernels_.arena() + kernels_.arena_size();
    for (float* gap = kernels_.arena(); gap < arena_end;) {
      float* end = arena_end;
      int skipped = 0;
      for (Port& input : inputs_) {
        if (input.data() < gap || input.data() >= end) continue;
        end = input.data();
        skipped = input.size();
      }
      poison(gap, end - gap);
      gap = end + skipped;
    }
  }

  Memory& workspace_;
  bool poisons_;
  KernelList kernels_;
  std::vector<Binding> reads_;
  std::vector<Binding> updates_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  int node_count_ = 0;
  std::vector<Address> gate_operands_;  // the outputs of one float
  int gate_position_ = 0;               // just past the last node that computes one of those
  std::function<bool(bool)> gate_;
};

class SimdBackend final : public Backend {
 public:
  explicit SimdBackend(const BackendOptions& options) : options_(options) {}

  std::string_view name() const override { return "wasm"; }
  bool supports(const Graph& /*graph*/, const Node& /*node*/) const override { return true; }
  bool multiplies_integers() const override { return true; }
  bool has_cpu_cache() const override { return true; }
  // More inputs and results would work too, but each is one more stream through the cache.
  FusionLimits fusion_limits() const override {
    return {.inputs = 8, .results = 4, .instructions = kMaxInstructions, .recomputes_norms = true};
  }
  PooledGradient pooled_gradient(const Graph& graph, const Node& gradient, const Window& pool) const override {
    return gains_from_winners(graph, gradient, pool) ? PooledGradient::IfDenseIsSpared : PooledGradient::Never;
  }
  std::unique_ptr<Readback> make_readback() override { return std::make_unique<HostReadback>(); }
  void release_working_memory() override { workspace_ = {}; }
  int64_t held_working_bytes() const override { return workspace_.size() * static_cast<int64_t>(sizeof(float)); }

  std::unique_ptr<Buffer> allocate(const Shape& shape) override {
    return std::make_unique<VariableBuffer>(element_count(shape));
  }

  std::unique_ptr<Program> compile(const Plan& plan, std::span<Buffer* const> variables) override {
    return std::make_unique<SimdProgram>(plan, variables, options_, workspace_);
  }

 private:
  BackendOptions options_;
  Memory workspace_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendOptions& options) { return std::make_unique<SimdBackend>(options); }

}  // namespace convlet::simd
