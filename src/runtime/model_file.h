// Opens any ONNX file as a network, and saves one. docs/formats.md describes what a saved model holds.
#pragma once

#include <map>
#include <string>

#include "runtime/network.h"

namespace convlet {

// 0 unless Convlet saved the model, in a version that this release reads.
int format_version(const onnx::Model& model);

// A file that Convlet saved must be whole and of a known version, unless it is opened as `plain` ONNX, which drops
// Convlet's metadata and training state.
Network open_model(onnx::Model model, bool plain);

// The model to write with onnx::write_model. It shares the network's weights. `metadata` replaces the model's.
onnx::Model model_to_save(const Network& network, std::map<std::string, std::string> metadata,
                          bool with_training_state);

}  // namespace convlet
