// Buffers, programs and their memory. A program is a list of kernels and a table of its tensors' addresses.
#include "backend/simd/simd_backend.h"

#include <cmath>
#include <optional>
#include <utility>

#include "backend/host_readback.h"
#include "backend/simd/interpreter.h"
#include "backend/simd/kernel.h"
#include "backend/simd/memory.h"
#include "backend/simd/pooled_gradient.h"
#include "backend/simd/sanitizer_guard.h"
#include "backend/simd/variable_storage.h"
#include "graph/error.h"

namespace convlet::simd {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);
// How far back the producer of a node's first input is looked for.
constexpr size_t kRecentKernels = 64;
// Each kernel packs its own copy of a constant. A matrix that every step of a recurrent layer reads would take too much
// memory that way, so past this many bytes in further copies it is packed at each run.
constexpr int64_t kMostRepackedBytes = 1 << 26;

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

template <class... Ops>
bool is_any(const Op& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

// Null for a node that computes nothing.
KernelPtr choose_kernel(const Node& node, const Operands& operands) {
  if (operands.out[0].type != ElementType::Float) {
    if (KernelPtr kernel = make_runs_kernel(node.op, operands)) return kernel;
    if (is_any<op::Map, op::Reduce, op::Slice, op::Transpose>(node.op)) return make_integer_kernel(node.op, operands);
    if (const auto* resample = std::get_if<op::Resample>(&node.op)) return make_picking_kernel(*resample, operands);
  }
  return std::visit(
      [&]<class T>(const T& op) -> KernelPtr {
        if constexpr (std::is_same_v<T, op::Input> || std::is_same_v<T, op::Constant> ||
                      std::is_same_v<T, op::Variable> || std::is_same_v<T, op::Reshape>) {
          return nullptr;
        } else {
          return make_kernel(op, operands);
        }
      },
      node.op);
}

class SimdProgram final : public Program {
 public:
  SimdProgram(const Plan& plan, std::span<Buffer* const> variables, const BackendOptions& options, Memory& workspace)
      : workspace_(workspace),
        threads_(std::clamp(options.threads, 1, max_threads())),
        poisons_(options.poison),
        arena_size_(plan.arena_bytes / kFloatBytes),
        locations_(plan.locations),
        addresses_(locations_.size()) {
    const Graph& graph = plan.graph;
    const std::vector<int> uses = graph.use_counts();
    for (const Node& node : graph.nodes()) {
      if (const auto* variable = std::get_if<op::Variable>(&node.op)) {
        reads_.push_back({node.outputs[0], static_cast<VariableBuffer*>(variables[variable->index])});
      }
      add_kernel(graph, node, uses);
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
      hold_if_constant(graph, value);
      if (!graph.type(value).is_one_float()) continue;
      gate_operands_.push_back(address(value));
      gate_position_ = std::max(gate_position_, graph.producer_index(value) + 1);
    }
  }

  bool ready() override { return true; }
  Buffer& input(int index) override { return inputs_[index]; }
  Buffer& output(int index) override { return outputs_[index]; }
  int64_t working_bytes() const override { return working_size() * static_cast<int64_t>(sizeof(float)); }

  void set_update_gate(const std::function<bool(bool)>& gate) override { gate_ = gate; }

  void run(std::span<NodeCost> costs) override {
    take_workspace();
    for (const Binding& read : reads_) addresses_[read.value] = const_cast<float*>(read.variable->storage.values());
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
        : HostBuffer(graph.byte_count(value)), program_(&program), address_(program.address(value)) {}

    float* data() override {
      program_->take_workspace();
      return *address_;
    }

   private:
    SimdProgram* program_;
    Address address_;
  };

  struct KernelCall {
    KernelPtr kernel;
    SanitizerGuard guard;
    int node;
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
      addresses_[value] = variable->storage.begin_update(in_place);
      if (probe::is_linked() && poisons_ && !in_place) poison(addresses_[value], variable->size());
    }
    float* scratch = arena_ + arena_size_;
    const Executor executor{threads_, scratch, scratch + shared_size_, static_cast<int>(local_size_)};
    std::optional<Stopwatch> stopwatch;
    if (!costs.empty()) stopwatch.emplace();
    for (const auto& [kernel, guard, node] : kernels_) {
      if (node < first || node >= end) continue;
      if (probe::is_linked() && poisons_) poison(scratch, working_size() - arena_size_);
      guard.run(*kernel, executor, workspace_);
      if (stopwatch) costs[node].milliseconds += stopwatch->lap();
    }
  }

  static int64_t whole_lines(int64_t floats) { return round_up(floats, 16); }
  int64_t working_size() const { return arena_size_ + shared_size_ + threads_ * local_size_; }
  Address address(ValueId value) const { return &addresses_[locations_[value].storage]; }

  Operand operand(const Graph& graph, ValueId value) const {
    const auto* constant = graph.made_by<op::Constant>(locations_[value].storage);
    return {graph.shape(value), address(value), constant ? constant->values.floats().data() : nullptr,
            graph.element_type(value)};
  }

  void hold_if_constant(const Graph& graph, ValueId value) {
    const ValueId storage = locations_[value].storage;
    if (const auto* constant = graph.made_by<op::Constant>(storage)) {
      constants_.push_back(constant->values);
      addresses_[storage] = const_cast<float*>(constant->values.floats().data());
    }
  }

  void add_kernel(const Graph& graph, const Node& node, const std::vector<int>& uses) {
    Operands operands;
    for (const ValueId value : node.inputs) operands.in.push_back(operand(graph, value));
    for (const ValueId value : node.outputs) operands.out.push_back(operand(graph, value));
    if (is_any<op::MatMul>(node.op) &&
        (uses[node.inputs[1]] - 1) * graph.byte_count(node.inputs[1]) > kMostRepackedBytes) {
      operands.in[1].constant = nullptr;
    }
    for (const KernelCall& call : std::span(kernels_).last(std::min(kernels_.size(), kRecentKernels))) {
      if (!node.inputs.empty() && call.node == graph.producer_index(node.inputs[0]))
        operands.in[0].producer = call.kernel.get();
    }
    KernelPtr kernel = choose_kernel(node, operands);
    if (!kernel) return;
    probe::note_planned("wasm", node.op);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (i != 1 || !kernel->holds_filter) hold_if_constant(graph, node.inputs[i]);
    }
    shared_size_ = std::max(shared_size_, whole_lines(kernel->shared_size));
    local_size_ = std::max(local_size_, whole_lines(kernel->local_size));
    kernels_.push_back({std::move(kernel), SanitizerGuard(operands), graph.producer_index(node.outputs[0])});
  }

  // The workspace is the arena, then shared scratch, then each thread's own.
  void take_workspace() {
    if (workspace_.size() < working_size()) {
      workspace_ = {};  // first, so that the two are never held together
      workspace_ = Memory(working_size());
    }
    if (arena_ == workspace_.data()) return;
    arena_ = workspace_.data();
    for (size_t value = 0; value < locations_.size(); ++value) {
      const int64_t offset = locations_[value].offset;
      if (offset != ValueLocation::kOutside) addresses_[value] = arena_ + offset / kFloatBytes;
    }
  }

  void poison_tensors() {
    // Poisons the gaps between the inputs. Each gap runs up to the next input.
    for (float* gap = arena_; gap < arena_ + arena_size_;) {
      float* end = arena_ + arena_size_;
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
  int threads_;
  bool poisons_;
  int64_t arena_size_;
  int64_t shared_size_ = 0;
  int64_t local_size_ = 0;
  float* arena_ = nullptr;
  std::vector<ValueLocation> locations_;
  std::vector<float*> addresses_;  // by value
  std::vector<SharedBytes> constants_;
  std::vector<Binding> reads_;
  std::vector<Binding> updates_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<KernelCall> kernels_;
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
  // More inputs and results would work too, but each is one more stream through the cache.
  FusionLimits fusion_limits() const override { return {.inputs = 8, .results = 4, .instructions = kMaxInstructions}; }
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
