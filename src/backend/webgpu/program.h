// A DispatchPlan on the device, and the ways in and out of its buffers.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "backend/webgpu/workspace.h"

namespace convlet::webgpu {

class ComputeProgram;

class Download final : public Readback {
 public:
  explicit Download(const Workspace& workspace) : workspace_(workspace) {}

  // Reads `count` elements, which are stored in `stored_size` bytes each and have `size` on the host. The faults and
  // the timings of a `program` come with its outputs.
  void start(const DeviceBuffer& buffer, int count, int stored_size, int size, ComputeProgram* program);
  bool poll() override;
  Bytes bytes() const override { return std::as_bytes(std::span(words_)).first(byte_count_); }
  Floats take() override { return std::make_shared<const std::vector<float>>(std::move(words_)); }

 private:
  const Workspace& workspace_;
  ComputeProgram* program_ = nullptr;
  // The executor's reads that are under way.
  val values_;
  val faults_;
  MemoryCharge staging_charge_;
  int byte_count_ = 0;
  std::vector<float> words_;
};

class Variable final : public Buffer {
 public:
  Variable(const Workspace& workspace, int count)
      : count_(count), buffer_(workspace.handle(), static_cast<int>(padded_bytes(count, sizeof(float)))) {}

  const DeviceBuffer& buffer() const { return buffer_; }
  void write(Bytes bytes) override { buffer_.write(bytes); }
  void read(Readback& into) override {
    static_cast<Download&>(into).start(buffer_, count_, sizeof(float), sizeof(float), nullptr);
  }
  int64_t missing_bytes() const override { return buffer_.bytes(); }

 private:
  int count_;
  DeviceBuffer buffer_;
};

class ComputeProgram final : public Program {
 public:
  ComputeProgram(Workspace& workspace, DispatchPlan plan, std::span<Buffer* const> variables, bool poisons);
  ~ComputeProgram() override;

  bool ready() override;
  Buffer& input(int index) override { return ports_[index]; }
  Buffer& output(int index) override { return ports_[plan_.inputs.size() + index]; }
  void run(std::span<NodeCost> costs) override;
  int64_t working_bytes() const override;

  // Null if none of its dispatches can report one.
  const DeviceBuffer* faults() const { return plan_.faults < 0 ? nullptr : buffers_[plan_.faults]; }
  // Timings arrive with the results, so they are added to the costs of `run` only then.
  void collect_timings();

 private:
  class Port final : public Buffer {
   public:
    Port(ComputeProgram& program, Tensor tensor) : program_(program), tensor_(tensor) {}
    void write(Bytes bytes) override;
    void read(Readback& into) override;

   private:
    ComputeProgram& program_;
    Tensor tensor_;
  };

  void prepare_memory();

  Workspace& workspace_;
  DispatchPlan plan_;
  bool poisons_;
  bool is_poisoned_ = false;
  MemoryCharge parameter_charge_;
  std::vector<std::unique_ptr<DeviceBuffer>> constants_;
  std::vector<const DeviceBuffer*> buffers_;  // by storage
  int generation_ = -1;                       // of the working buffers among those
  std::vector<Port> ports_;                   // the inputs, and then the outputs
  std::span<NodeCost> costs_;
  val handle_;
};

}  // namespace convlet::webgpu
