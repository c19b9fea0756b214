// Opens any ONNX file as a network, and saves one. docs/formats.md describes what a saved model holds.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/network.h"

namespace convlet {

// 0 unless Convlet saved the model, in a version that this release reads.
int format_version(const onnx::Model& model);

// A file that Convlet saved must be whole and of a known version, unless it is opened as `plain` ONNX, which drops
// Convlet's metadata and training state.
Network open_model(std::span<const uint8_t> file, const std::map<std::string, std::vector<uint8_t>>& external,
                   bool plain);

// `metadata` replaces the model's.
std::vector<uint8_t> save_model(const Network& network, std::map<std::string, std::string> metadata,
                                bool with_training_state);

}  // namespace convlet
