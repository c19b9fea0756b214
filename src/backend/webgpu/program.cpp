#include "backend/webgpu/program.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backend/integers.h"
#include "backend/probe.h"

namespace convlet::webgpu {
namespace {

// The least distance between two uniform bindings.
constexpr int kParameterBytes = 256;

// As in shaders/include/faults.wgsl.
struct FaultRecord {
  int32_t is_set = 0;
  int32_t axis_size = 0;  // negative for a division by zero
  int64_t index = 0;
  int64_t is_of_scatter = 0;
};
static_assert(sizeof(FaultRecord) == kFaultWords * sizeof(uint32_t));

// Returns whether the executor's `read` has arrived, and if so copies it.
bool receive(const val& read, void* into, size_t bytes) {
  const val arrived = read["bytes"];
  if (arrived.isUndefined()) return false;
  val(emscripten::typed_memory_view(bytes, static_cast<uint8_t*>(into))).call<void>("set", arrived);
  return true;
}

}  // namespace

void Download::start(const DeviceBuffer& buffer, int count, int stored_size, int size, ComputeProgram* program) {
  const auto read = [&](const DeviceBuffer& from, int elements, int stored, int wanted) {
    return workspace_.handle().call<val>("read", from.handle(), elements, stored, wanted);
  };
  staging_charge_ = {};
  staging_charge_ = MemoryCharge(int64_t{count} * stored_size);
  byte_count_ = count * size;
  program_ = program;
  values_ = read(buffer, count, stored_size, size);
  const DeviceBuffer* faults = program != nullptr ? program->faults() : nullptr;
  faults_ = faults != nullptr ? read(*faults, sizeof(FaultRecord), 1, 1) : val();
}

bool Download::poll() {
  workspace_.require_working();
  if (values_.isUndefined()) return true;
  FaultRecord fault;
  if (!faults_.isUndefined() && !receive(faults_, &fault, sizeof fault)) return false;
  if (fault.axis_size < 0) fail_division_by_zero();
  // No negative index is valid as a Uint64, so this fails.
  if (fault.is_set != 0) {
    require_gather_index(fault.index, ElementType::Uint64, fault.axis_size,
                         fault.is_of_scatter != 0 ? "Scatter" : "Gather");
  }
  words_.resize((byte_count_ + 3) / sizeof(float));
  if (!receive(values_, words_.data(), byte_count_)) return false;
  values_ = val();
  if (program_ != nullptr) program_->collect_timings();
  return true;
}

ComputeProgram::ComputeProgram(Workspace& workspace, DispatchPlan plan, std::span<Buffer* const> variables,
                               bool poisons)
    : workspace_(workspace),
      plan_(std::move(plan)),
      poisons_(poisons),
      parameter_charge_(int64_t{plan_.dispatch_count} * kParameterBytes) {
  workspace.require_working();
  for (Storage& storage : plan_.storages) {
    const DeviceBuffer* buffer = nullptr;
    if (storage.kind == Storage::Kind::Variable) {
      buffer = &static_cast<Variable*>(variables[storage.index])->buffer();
    } else if (storage.kind == Storage::Kind::Constant) {
      const auto bytes = static_cast<int>(padded_bytes(std::max(storage.count, 1), storage.element_size));
      buffer = constants_.emplace_back(std::make_unique<DeviceBuffer>(workspace.handle(), bytes)).get();
      buffer->write(std::exchange(storage.values, {}).bytes());
    }
    buffers_.push_back(buffer);
  }
  for (const auto* tensors : {&plan_.inputs, &plan_.outputs}) {
    for (const Tensor tensor : *tensors) ports_.emplace_back(*this, tensor);
  }
  handle_ = workspace.handle().call<val>("compile", std::exchange(plan_.dispatches, {}));
}

ComputeProgram::~ComputeProgram() { handle_.call<void>("destroy"); }

bool ComputeProgram::ready() {
  const bool is_ready = handle_.call<val>("isReady").isTrue();
  workspace_.require_working();
  return is_ready;
}

void ComputeProgram::prepare_memory() {
  if (generation_ != workspace_.generation()) {
    workspace_.reserve(plan_.working_bytes);
    val handles = val::array();
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const Storage& storage = plan_.storages[i];
      if (storage.kind == Storage::Kind::Working) buffers_[i] = &workspace_.working(storage.index);
      handles.call<void>("push", buffers_[i]->handle());
    }
    handle_.call<void>("bind", handles);
    generation_ = workspace_.generation();
  }
  if (probe::is_linked() && poisons_ && !std::exchange(is_poisoned_, true)) {
    for (int i = 0; i < std::ssize(plan_.working_bytes); ++i) {
      workspace_.working(i).write(std::vector(plan_.working_bytes[i], std::byte{0xff}));
    }
  }
}

void ComputeProgram::run(std::span<NodeCost> costs) {
  workspace_.require_working();
  prepare_memory();
  is_poisoned_ = false;
  collect_timings();
  costs_ = costs;
  if (faults() != nullptr) faults()->write(std::array<std::byte, sizeof(FaultRecord)>{});
  handle_.call<void>(costs.empty() ? "run" : "runTimed");
}

void ComputeProgram::collect_timings() {
  if (costs_.empty()) return;
  for (const val& timing : handle_.call<val>("takeTimings")) {
    NodeCost& cost = costs_[timing["node"].as<int>()];
    cost.milliseconds += timing["ms"].as<double>();
    ++cost.draws;
  }
}

int64_t ComputeProgram::working_bytes() const {
  int64_t total = 0;
  for (const int bytes : plan_.working_bytes) total += bytes;
  return total;
}

void ComputeProgram::Port::write(Bytes bytes) {
  program_.prepare_memory();
  program_.buffers_[tensor_.storage]->write(bytes);
}

void ComputeProgram::Port::read(Readback& into) {
  const Storage& storage = program_.plan_.storages[tensor_.storage];
  static_cast<Download&>(into).start(*program_.buffers_[tensor_.storage], storage.count, storage.element_size,
                                     element_size(tensor_.type), &program_);
}

}  // namespace convlet::webgpu
