#include "backend/reference/reference_backend.h"

#include <algorithm>
#include <utility>

#include "backend/host_readback.h"
#include "backend/reference/kernels.h"

namespace convlet::reference {
namespace {

class ArrayBuffer final : public Buffer {
 public:
  Array array;

  void write(Bytes bytes) override { array = Array::from_bytes({array.shape, array.type}, bytes); }

  void read(Readback& into) override {
    const SharedBytes contents = array.to_bytes();
    const Bytes bytes = contents.bytes();
    std::copy(bytes.begin(), bytes.end(), static_cast<HostReadback&>(into).reserve(bytes.size()).begin());
  }
};

// Every value has memory of its own, so that a fault in the memory plan shows as a difference from this back end.
class ReferenceProgram final : public Program {
 public:
  ReferenceProgram(Graph graph, std::span<Buffer* const> variables)
      : graph_(std::move(graph)), variables_(variables.begin(), variables.end()), values_(graph_.value_count()) {
    for (const ValueId value : graph_.inputs) values_[value].array = {graph_.shape(value), graph_.element_type(value)};
  }

  bool ready() override { return true; }
  Buffer& input(int index) override { return values_[graph_.inputs[index]]; }
  Buffer& output(int index) override { return values_[graph_.outputs[index]]; }

  void run(std::span<NodeCost> /*costs*/) override {
    for (const Node& node : graph_.nodes()) {
      if (std::holds_alternative<op::Input>(node.op)) continue;
      if (const auto* variable = std::get_if<op::Variable>(&node.op)) {
        values_[node.outputs[0]].array = variable_array(variable->index);
        continue;
      }
      std::vector<const Array*> inputs;
      inputs.reserve(node.inputs.size());
      for (const ValueId value : node.inputs) inputs.push_back(&values_[value].array);
      std::vector<Array> outputs = evaluate(node.op, inputs);
      for (size_t i = 0; i < outputs.size(); ++i) values_[node.outputs[i]].array = std::move(outputs[i]);
    }
    for (const Update& update : graph_.updates) {
      variable_array(update.variable).values = values_[update.value].array.values;
    }
  }

  int64_t working_bytes() const override {
    int64_t count = 0;
    for (ValueId value = 0; value < graph_.value_count(); ++value) count += element_count(graph_.shape(value));
    return count * static_cast<int64_t>(sizeof(double));
  }

 private:
  Array& variable_array(int index) { return static_cast<ArrayBuffer*>(variables_[index])->array; }

  Graph graph_;
  std::vector<Buffer*> variables_;
  std::vector<ArrayBuffer> values_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string_view name() const override { return "reference"; }
  bool supports(const Graph& /*graph*/, const Node& /*node*/) const override { return true; }
  FusionLimits fusion_limits() const override { return kFusionLimits; }
  std::unique_ptr<Readback> make_readback() override { return std::make_unique<HostReadback>(); }
  void release_working_memory() override {}
  int64_t held_working_bytes() const override { return 0; }

  std::unique_ptr<Buffer> allocate(const Shape& shape) override {
    auto buffer = std::make_unique<ArrayBuffer>();
    buffer->array.shape = shape;
    return buffer;
  }

  std::unique_ptr<Program> compile(const Plan& plan, std::span<Buffer* const> variables) override {
    return std::make_unique<ReferenceProgram>(plan.graph, variables);
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace convlet::reference
