// libFuzzer's entry: does with a file all that load, summary and save do. Any end but a result or an Error with a
// user's code is a finding.
#include <sys/time.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "formats/onnx/composer.h"
#include "formats/onnx/cut.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/writer.h"
#include "graph/error.h"
#include "runtime/forward_analysis.h"
#include "runtime/model_file.h"

namespace convlet {
namespace {

// Files here are far smaller, so a reader that asks for this much has believed a header.
constexpr size_t kLargestAllocation = 4 << 20;
// Processor time, so that a busy machine makes no finding. The sanitizers slow the code about tenfold.
constexpr int kLongestSeconds = 30;
// For free axes.
constexpr int kBatch = 2;
constexpr int kSide = 8;
constexpr size_t kExternalFileSize = 256;

bool limits_allocations = false;

[[noreturn]] void report(const char* finding) {
  limits_allocations = false;
  std::fprintf(stderr, "Finding: %s\n", finding);
  std::abort();
}

void start_clock() {
  std::signal(SIGVTALRM, [](int) { report("one file takes too long"); });
  const itimerval limit{.it_value = {.tv_sec = kLongestSeconds}};
  setitimer(ITIMER_VIRTUAL, &limit, nullptr);
}

// External data is made up here. No path that a file names is ever opened.
std::map<std::string, std::vector<uint8_t>> external_data_for(std::span<const uint8_t> file) {
  std::map<std::string, std::vector<uint8_t>> external;
  for (const std::string& path : onnx::external_files(file)) {
    if (path.starts_with('/') || text("/", path, "/").find("/../") != std::string::npos ||
        path.find_first_of("\\:") != std::string::npos) {
      report("an external data path leaves the model's folder");
    }
    external[path].assign(kExternalFileSize, 1);
  }
  return external;
}

std::vector<Feed> feeds_for(const onnx::Model& model) {
  std::vector<Feed> feeds;
  for (const onnx::ValueInfo& input : model.inputs) {
    Feed& feed = feeds.emplace_back(Feed{.tensor = input.name, .type = input.type});
    for (const onnx::Dimension& axis : input.shape.value_or(std::vector<onnx::Dimension>())) {
      feed.shape.push_back(axis.size != onnx::Dimension::kFree ? axis.size : (feed.shape.empty() ? kBatch : kSide));
    }
  }
  return feeds;
}

template <class Step>
void allowing_refusal(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    if (error.code() == "INTERNAL") report(error.what());
  }
}

void require_saved_whole(const Network& network) {
  const std::vector<uint8_t> saved = onnx::write_model(model_to_save(network, {}, true)).bytes();
  try {
    open_model(onnx::read_model(saved), false);
  } catch (const Error& error) {
    report(text("a saved model does not open: ", error.what()).c_str());
  }
}

void use(const Network& network) {
  const onnx::Model& model = network.model();
  const std::vector<Feed> feeds = feeds_for(model);
  allowing_refusal([&] {
    const ForwardAnalysis analysis = analyze_forward(network, feeds);
    if (feeds.size() != 1 || !analysis.blocked.empty()) return;
    const Shape& output = analysis.shapes.at(model.outputs[0].name);
    if (rank(feeds[0].shape) == 4 && rank(output) == 4) receptive_field(network, feeds[0], 2);
    logits_shape(network, feeds[0]);
  });
  if (!model.nodes.empty() && !model.nodes[0].outputs.empty()) {
    allowing_refusal([&] { onnx::cut(model, {model.nodes[0].outputs[0]}); });
  }
}

// The operator library is JavaScript. This stands in for its If and Loop, and lowers each subgraph once, so that the
// engine's part in them is reached. The node's inputs stand for the subgraph's.
void lower_subgraphs(onnx::NodeContext& node) {
  onnx::Composer composer(node);
  for (const auto& [name, attribute] : node.source().attributes) {
    const auto* subgraph = std::get_if<onnx::Subgraph>(&attribute);
    onnx::require(subgraph != nullptr, "The attribute must be a graph");
    node.dismiss(name.c_str());
    onnx::Strings inputs;
    for (int i = 0; i < std::ssize((*subgraph)->inputs); ++i) inputs.push_back(text(node.has_input(i) ? i : 1));
    onnx::require(inputs.empty() || node.has_input(1), "Input 1 is missing");
    onnx::Strings outputs;
    for (size_t i = 0; i < (*subgraph)->outputs.size(); ++i) outputs.push_back(text(name, i));
    composer.add_subgraph(name, inputs, outputs);
    for (size_t i = inputs.empty() ? 0 : 1; i < outputs.size(); ++i) node.output(composer.operand(outputs[i]));
  }
}

void try_file(std::span<const uint8_t> file) {
  std::optional<Network> network;
  try {
    allowing_refusal([&] { network = open_model(onnx::read_model(file, external_data_for(file)), false); });
  } catch (const std::bad_alloc&) {
    report("reading a small file takes much memory");
  }
  if (!network) return;
  allowing_refusal([&] { require_saved_whole(*network); });
  try {
    use(*network);
  } catch (const std::bad_alloc&) {
    return;  // Large tensors are within the limits, but would make the search slow.
  }
}

}  // namespace
}  // namespace convlet

// AddressSanitizer still sees every block, through malloc.
void* operator new(size_t size) {
  if (convlet::limits_allocations && size > convlet::kLargestAllocation) throw std::bad_alloc();
  return std::malloc(size);
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-identifier-naming)
  convlet::onnx::library_operators() = {
      {"If", convlet::lower_subgraphs, "hv+", "else_branch then_branch", nullptr, 1, true},
      {"Loop", convlet::lower_subgraphs, "hhv+", "body", nullptr, 1, true}};
  convlet::start_clock();
  convlet::limits_allocations = true;
  convlet::try_file({data, size});
  convlet::limits_allocations = false;
  return 0;
}
