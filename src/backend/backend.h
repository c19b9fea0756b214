// What a back end is. Calls take effect in order, and none waits for a device: whatever takes time is polled, with a
// return to the event loop between polls, because a WebGL fence signals in no other way.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/node_cost.h"
#include "graph/fusion.h"
#include "graph/plan.h"

namespace convlet {

// A reusable destination for reading a buffer's contents. Several reads may be in flight.
class Readback {
 public:
  virtual ~Readback() = default;
  // True once the values have arrived. Fails with CONTEXT_LOST rather than hand over what a lost device returned.
  virtual bool poll() = 0;
  // Row-major, in the tensor's element type. Valid from a true poll() until this is used for another read.
  virtual Bytes bytes() const = 0;
  // For a variable: hands over the floats that have arrived, without copying them if it can.
  virtual Floats take() = 0;
};

// A tensor that lives on a back end.
class Buffer {
 public:
  virtual ~Buffer() = default;
  // Copies `bytes`, which are row-major, in the tensor's element type, and fill the whole tensor.
  virtual void write(Bytes bytes) = 0;
  // Starts to read the contents as they are now, into a Readback from the same back end.
  virtual void read(Readback& into) = 0;

  // For a variable: like write(), but a back end in host memory shares the values until it updates them. Null is zeros.
  virtual void assign(const Floats& values, int count) {
    values ? write(std::as_bytes(std::span(*values))) : write(std::vector<std::byte>(count * sizeof(float)));
  }
  // For a variable: the bytes that an update and a read-back would still have to allocate.
  virtual int64_t missing_bytes() const { return 0; }
};

// A compiled plan. Once ready, write every input, run, and start reading outputs, with no other program of the same
// back end in between: programs may share their working memory. Repeating this allocates nothing.
class Program {
 public:
  virtual ~Program() = default;
  // False while shaders compile.
  virtual bool ready() = 0;
  virtual Buffer& input(int index) = 0;
  virtual Buffer& output(int index) = 0;
  // Unless `costs` is empty, the run waits for each node, and adds what it took to the entry at its position in the
  // plan.
  virtual void run(std::span<NodeCost> costs) = 0;
  // The memory that a run needs, apart from constants and variables.
  virtual int64_t working_bytes() const = 0;
  // For a back end whose variables share memory with a snapshot. A run calls `gate` once it has computed its outputs
  // that are a single float, such as losses, and passes whether all are finite. The gate may then free an older
  // snapshot before the updates allocate. If it returns false, the run ends there.
  virtual void set_update_gate(const std::function<bool(bool)>& /*gate*/) {}
};

struct BackendOptions {
  int threads = 1;
  // Store activations as half floats, in plans without updates.
  bool half_precision = false;
  // Lower a GPU's limits, to behave as on a smaller one. Zero keeps the device's own.
  int max_texture_size = 0;
  int max_draw_buffers = 0;
  // Fill working memory with NaN before each run, to expose reads of stale values. Only the engine for tests does.
  bool poison = false;
};

// Each model has its own, which outlives the buffers, read-backs and programs that it made.
class Backend {
 public:
  virtual ~Backend() = default;
  // "wasm", "webgpu", "webgl" or "reference".
  virtual std::string_view name() const = 0;
  // Nodes that are not supported, for their primitive, sizes or element types, run on wasm. For a source node: whether
  // a tensor of its shape and type can be held.
  virtual bool supports(const Graph& graph, const Node& node) const = 0;
  virtual FusionLimits fusion_limits() const = 0;
  // Whether it has the kernels of graph/quantization.h. If not, it is given quantised models as float arithmetic.
  virtual bool multiplies_integers() const { return false; }
  // Whether it takes the plans of plan_for_cache.
  virtual bool has_cpu_cache() const { return false; }
  // Whether `gradient`, a convolution's, is to be given the `pool` behind that convolution: see op::ConvInputGradient.
  virtual PooledGradient pooled_gradient(const Graph& /*graph*/, const Node& /*gradient*/,
                                         const Window& /*pool*/) const {
    return PooledGradient::Never;
  }
  // Storage for a variable of floats; its contents are undefined until written.
  virtual std::unique_ptr<Buffer> allocate(const Shape& shape) = 0;
  virtual std::unique_ptr<Readback> make_readback() = 0;
  // `variables` is indexed by op::Variable::index and Update::variable. Those that the plan names come from
  // allocate() and outlive the program; the rest may be null. The plan itself need not outlive this call.
  virtual std::unique_ptr<Program> compile(const Plan& plan, std::span<Buffer* const> variables) = 0;
  // Frees the working memory that is kept between runs. Programs stay usable, and take it again at their next write.
  virtual void release_working_memory() = 0;
  // The working memory that is held now.
  virtual int64_t held_working_bytes() const = 0;
};

}  // namespace convlet
