// A forward pass, compiled for given input shapes and wanted tensors.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/feed.h"
#include "runtime/run_stage.h"
#include "runtime/session.h"

namespace convlet {

struct WantedTensor {
  std::string tensor;
  bool to_channels_last = false;  // transposes an NCHW tensor of rank 4
  int parameter = -1;             // if set, the result is that parameter in the engine's layout, and not a tensor
};

struct InferenceRequest {
  std::vector<Feed> feeds;
  // If empty, the one result is the first output as class probabilities.
  std::vector<WantedTensor> wanted;
  // Whether to follow the session's variables as they train. Otherwise the present weights are compiled in, which lets
  // passes fold them and kernels pack them once.
  bool live = false;
  bool with_probabilities = false;  // they come first, before what is wanted
  bool as_tags = false;             // each output has a probability of its own, also without a closing sigmoid
  std::optional<StageStart> stage;  // set for a stage after the first
};

class Inference {
 public:
  Inference(Session& session, const InferenceRequest& request);

  Executable& executable() { return *executable_; }

  // If a node is blocked, the results are the carried tensors, and not what is wanted. carried() tells their types, and
  // which are known; their values are of a graph that is gone.
  const StageEnd& stage_end() const { return stage_end_; }
  const std::vector<onnx::Operand>& carried() const { return carried_; }

  // Where the caller puts the data of a feed before start(). Feeds with `known` values are not counted.
  std::span<std::byte> input(int index);
  void start();
  bool poll() { return executable_->poll(run_); }

  // Valid from a true poll() until the next start.
  int result_count() const { return result_count_; }
  const ValueType& result_type(int index) const { return executable_->output_type(index); }
  Bytes result(int index) const { return executable_->output_bytes(run_, index); }

 private:
  std::vector<int64_t> input_sizes_;             // in bytes
  std::vector<std::vector<std::byte>> staging_;  // by input; empty until it is first filled
  std::vector<Bytes> inputs_;
  int result_count_ = 0;
  StageEnd stage_end_;
  std::vector<onnx::Operand> carried_;
  std::unique_ptr<Executable> executable_;
  Executable::Run run_;
};

}  // namespace convlet
