// A forward pass, compiled for given input shapes and wanted tensors.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/feed.h"
#include "runtime/session.h"

namespace convlet {

struct Wanted {
  std::string tensor;
  bool to_channels_last = false;  // transposes an NCHW tensor of rank 4
  int parameter = -1;             // if set, the result is that parameter in the engine's layout, and not a tensor
};

struct InferenceRequest {
  std::vector<Feed> feeds;
  // If empty, the one result is the first output as class probabilities.
  std::vector<Wanted> wanted;
  // Follow the session's variables as they train. Otherwise the present weights are compiled in, which lets passes
  // fold them and kernels pack them once.
  bool live = false;
  bool with_probabilities = false;  // they come first, before what is wanted
  bool as_tags = false;             // each output has a probability of its own, also without a closing sigmoid
};

class Inference {
 public:
  struct Result {
    onnx::ElementType type = onnx::ElementType::Float;
    Shape shape;
    std::shared_ptr<const onnx::Tensor> known;
    int output = -1;  // of the executable
    int high = -1;    // see onnx::Operand
  };

  Inference(Session& session, const InferenceRequest& request);

  Executable& executable() { return *executable_; }

  // Fill these, one for each feed that is not known, and then start.
  std::span<float> floats(int input);
  std::span<uint8_t> bytes(int input);
  void start();
  bool poll() { return executable_->poll(run_); }

  const std::vector<Result>& results() const { return results_; }
  std::span<const float> floats_of(const Result& result) const { return executable_->output(run_, result.output); }
  std::vector<int64_t> integers_of(const Result& result) const;

 private:
  struct Staging {
    int size = 0;
    std::vector<float> floats;
    std::vector<uint8_t> bytes;
  };

  std::vector<Staging> staging_;
  std::vector<InputData> inputs_;
  std::vector<Result> results_;
  std::unique_ptr<Executable> executable_;
  Executable::Run run_;
};

}  // namespace convlet
