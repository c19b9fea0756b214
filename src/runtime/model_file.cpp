#include "runtime/model_file.h"

#include <algorithm>
#include <utility>

#include "formats/onnx/checksum.h"
#include "formats/onnx/half_weights.h"
#include "formats/onnx/inspect.h"
#include "graph/error.h"

namespace convlet {
namespace {

constexpr const char* kFormatKey = "convlet.format";
constexpr const char* kPrecisionKey = "convlet.precision";
constexpr int kFormatVersion = 2;
constexpr const char* kPlainHint =
    "To load it as plain ONNX, without its labels and training state, pass { plain: true }.";

bool is_convlet_key(const std::pair<const std::string, std::string>& entry) {
  return entry.first.starts_with("convlet.");
}

void require_intact(const onnx::Model& model) {
  const auto version = model.metadata.find(kFormatKey);
  if (version != model.metadata.end() && format_version(model) == 0) {
    fail("UNSUPPORTED", "The model was saved in format version ", version->second.substr(0, 16),
         ", but this release of Convlet reads only versions 1 to ", kFormatVersion, ". Update Convlet. ", kPlainHint);
  }
  if (!onnx::is_intact(model)) {
    fail("CHECKSUM_MISMATCH",
         "The model does not match its checksum: it was damaged, or edited by another tool, after "
         "Convlet saved it. ",
         kPlainHint);
  }
}

}  // namespace

int format_version(const onnx::Model& model) {
  const auto stored = model.metadata.find(kFormatKey);
  for (int version = 1; stored != model.metadata.end() && version <= kFormatVersion; ++version) {
    if (stored->second == text(version)) return version;
  }
  return 0;
}

Network open_model(onnx::Model model, bool plain) {
  const bool is_saved = std::any_of(model.metadata.begin(), model.metadata.end(), is_convlet_key) ||
                        std::any_of(model.training_state.begin(), model.training_state.end(),
                                    [](const onnx::Tensor& tensor) { return tensor.name.starts_with("convlet."); });
  if (is_saved && !plain) {
    require_intact(model);
  } else {
    std::erase_if(model.metadata, is_convlet_key);
    model.training_state.clear();
  }
  onnx::widen_halved_parameters(model);
  onnx::require_supported(model);
  return Network(std::move(model));
}

onnx::Model model_to_save(const Network& network, std::map<std::string, std::string> metadata,
                          bool with_training_state) {
  onnx::Model model = network.snapshot(with_training_state, metadata.contains(kPrecisionKey));
  model.metadata = std::move(metadata);
  model.metadata[kFormatKey] = text(kFormatVersion);
  onnx::seal(model);
  return model;
}

}  // namespace convlet
