#include "backend/webgpu/webgpu_backend.h"

#include <algorithm>

#include "backend/webgpu/program.h"
#include "graph/error.h"

namespace convlet::webgpu {
namespace {

class WebgpuBackend final : public Backend {
 public:
  explicit WebgpuBackend(const BackendOptions& options) : options_(options) {}

  std::string_view name() const override { return "webgpu"; }

  bool supports(const Graph& graph, const Node& node) const override {
    return can_lower(graph, node, workspace_.device());
  }

  // A product binds its two operands and its result beside the other inputs of its epilogue.
  FusionLimits fusion_limits() const override {
    return {.inputs = workspace_.device().storage_buffers - 2, .results = 4, .instructions = 64};
  }

  std::unique_ptr<Buffer> allocate(const Shape& shape) override {
    const int count = element_count(shape);
    if (padded_bytes(count, sizeof(float)) > workspace_.device().binding_bytes) {
      fail("OUT_OF_MEMORY", "Weights of ", count, " values do not fit in one of this GPU's buffers.");
    }
    return std::make_unique<Variable>(workspace_, count);
  }

  std::unique_ptr<Readback> make_readback() override { return std::make_unique<Download>(workspace_); }

  std::unique_ptr<Program> compile(const Plan& plan, std::span<Buffer* const> variables) override {
    // A step that is split has stages without updates, which must not round its activations either.
    const bool has_variables = std::ranges::any_of(
        plan.graph.nodes(), [](const Node& node) { return std::holds_alternative<op::Variable>(node.op); });
    return std::make_unique<ComputeProgram>(workspace_,
                                            lower(plan, workspace_.device(), options_.half_precision && !has_variables),
                                            variables, options_.poison);
  }

  void release_working_memory() override { workspace_.release(); }
  int64_t held_working_bytes() const override { return workspace_.working_bytes(); }

 private:
  BackendOptions options_;
  Workspace workspace_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendOptions& options) {
  return std::make_unique<WebgpuBackend>(options);
}

}  // namespace convlet::webgpu
