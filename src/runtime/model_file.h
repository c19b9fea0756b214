// Opens any ONNX file as a network, and saves one. docs/formats.md describes what a saved model holds.
#pragma once

#include <map>
#include <string>

#include "runtime/network.h"

namespace convlet {

// The version of Convlet's format. It is 0 if Convlet did not save the model, or if this release cannot read it.
int format_version(const onnx::Model& model);

// A file that Convlet saved must match its checksum and be of a known version, unless it is opened as `plain` ONNX,
// which drops Convlet's metadata and training state.
Network open_model(onnx::Model model, bool plain);

// The model to write with onnx::write_model. It shares the network's weights. `metadata` replaces the model's.
// If it has the key "convlet.precision", whose only value is "float16", the weights are stored so.
onnx::Model model_to_save(const Network& network, std::map<std::string, std::string> metadata,
                          bool with_training_state);

}  // namespace convlet
