// Reads the settings that the package has checked and completed. js/engine/module.ts declares their shapes.
#pragma once

#include "bindings/convert.h"
#include "runtime/inference.h"
#include "train/layer_spec.h"
#include "train/trainer.h"

namespace convlet::bindings {

std::vector<LayerSpec> layers_from_js(const val& layers);
Feed feed_from_js(const val& feed);
std::vector<Feed> feeds_from_js(const val& feeds);
InferenceRequest request_from_js(const val& request);
TrainerSettings trainer_settings_from_js(const val& settings);

}  // namespace convlet::bindings
