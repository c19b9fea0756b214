#include "bindings/settings.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "graph/error.h"

namespace convlet::bindings {
namespace {

// Leaves `field` at its default if the property is missing.
template <class T>
void read(const val& object, const char* key, T& field) {
  const val value = object[key];
  if (value.isUndefined()) return;
  if constexpr (std::is_same_v<T, Shape> || std::is_same_v<T, std::vector<float>>) {
    field = vector_from_js<typename T::value_type>(value);
  } else if constexpr (std::is_same_v<T, std::set<std::string>>) {
    for (std::string& name : strings_from_js(value)) field.insert(std::move(name));
  } else {
    field = value.as<T>();
  }
}

// `names` is in the order of the enumeration.
template <class Kind>
Kind kind_of(const val& object, std::initializer_list<std::string_view> names) {
  const auto* found = std::find(names.begin(), names.end(), object["type"].as<std::string>());
  expect(found != names.end(), "the package names only known types");
  return static_cast<Kind>(found - names.begin());
}

LayerSpec layer_from_js(const val& object) {
  LayerSpec layer;
  read(object, "type", layer.type);
  read(object, "name", layer.name);
  layer.inputs = strings_from_js(object["inputs"]);
  for (const val& entry : elements(val::global("Object").call<val>("entries", object["attributes"]))) {
    LayerSpec::Attribute& attribute = layer.attributes[entry[0].as<std::string>()];
    const val value = entry[1];
    if (value.isString()) {
      attribute = value.as<std::string>();
    } else {
      attribute = vector_from_js<double>(val::array().call<val>("concat", value));
    }
  }
  return layer;
}

Loss loss_from_js(const val& object) {
  Loss loss{object["type"].as<std::string>(), strings_from_js(object["outputs"])};
  read(object, "targets", loss.targets);
  read(object, "weight", loss.weight);
  if (const val target = object["sampleWeights"]; !target.isUndefined()) loss.sample_weights = target.as<int>();
  read(object, "labelSmoothing", loss.label_smoothing);
  read(object, "classWeights", loss.class_weights);
  read(object, "classes", loss.classes);
  read(object, "grids", loss.grids);
  read(object, "mostBoxes", loss.most_boxes);
  read(object, "softTargets", loss.soft_targets);
  if (const val index = object["ignoreIndex"]; !index.isUndefined()) loss.ignore_index = index.as<int>();
  read(object, "targetKind", loss.target_kind);
  read(object, "gamma", loss.gamma);
  read(object, "delta", loss.delta);
  read(object, "isPlanar", loss.is_planar);
  if (const val formula = object["formula"]; !formula.isUndefined()) {
    for (const val& word : elements(formula.call<val>("flat", HUGE_VAL))) {
      loss.formula.push_back(word.isString() ? FormulaWord{word.as<std::string>()}
                                             : FormulaWord{"", word.as<double>()});
    }
  }
  return loss;
}

Optimizer optimizer_from_js(const val& object) {
  Optimizer optimizer{kind_of<Optimizer::Kind>(object, {"sgd", "adam", "adamw", "rmsprop"})};
  read(object, "learningRate", optimizer.learning_rate);
  for (const char* key : {"momentum", "beta1"}) read(object, key, optimizer.momentum);
  for (const char* key : {"rho", "beta2"}) read(object, key, optimizer.decay);
  read(object, "epsilon", optimizer.epsilon);
  read(object, "weightDecay", optimizer.weight_decay);
  read(object, "nesterov", optimizer.nesterov);
  read(object, "clipValue", optimizer.clip_value);
  read(object, "clipNorm", optimizer.clip_norm);
  if (const val rates = object["layerRates"]; !rates.isUndefined()) {
    for (const val& group : elements(rates)) {
      for (const std::string& layer : strings_from_js(group["layers"])) {
        optimizer.layer_rates[layer] = group["factor"].as<double>();
      }
    }
  }
  read(object, "scaledLayer", optimizer.scaled_layer);
  read(object, "rateFactors", optimizer.rate_factors);
  return optimizer;
}

Schedule schedule_from_js(const val& object) {
  Schedule schedule{kind_of<Schedule::Kind>(object, {"constant", "step", "cosine", "oneCycle"})};
  read(object, "start", schedule.start);
  read(object, "steps", schedule.length);
  read(object, "gamma", schedule.gamma);
  read(object, "minLearningRate", schedule.minimum);
  read(object, "warmUp", schedule.warm_up);
  return schedule;
}

Augmentation augmentation_from_js(const val& object) {
  Augmentation augmentation;
  read(object, "shift", augmentation.shift);
  read(object, "flipX", augmentation.flip_x);
  read(object, "flipY", augmentation.flip_y);
  read(object, "rotate", augmentation.rotate);
  read(object, "scale", augmentation.scale);
  read(object, "brightness", augmentation.brightness);
  read(object, "crop", augmentation.crop);
  read(object, "mixup", augmentation.mixup);
  return augmentation;
}

ImageLayout layout_from_js(const val& sizes) {
  if (sizes.isUndefined()) return {};
  const std::vector<int> n = vector_from_js<int>(sizes);
  return {n[0], n[1], n[2], n[3]};
}

}  // namespace

std::vector<LayerSpec> layers_from_js(const val& layers) {
  std::vector<LayerSpec> result;
  for (const val& layer : elements(layers)) result.push_back(layer_from_js(layer));
  return result;
}

Feed feed_from_js(const val& object) {
  Feed feed{.type = static_cast<ElementType>(object["type"].as<int>())};
  read(object, "tensor", feed.tensor);
  read(object, "shape", feed.shape);
  read(object, "planar", feed.planar);
  read(object, "toChannelsFirst", feed.to_channels_first);
  if (const val type = object["dataType"]; !type.isUndefined())
    feed.data_type = static_cast<ElementType>(type.as<int>());
  check_shape(feed.shape);
  if (const val steps = object["pixels"]; !steps.isUndefined()) {
    Preprocessing& pixels = feed.pixels.emplace();
    read(steps, "scale", pixels.scale);
    read(steps, "mean", pixels.mean);
    read(steps, "std", pixels.std);
    read(steps, "reverseChannels", pixels.reverse_channels);
    read(steps, "modelIsPlanar", pixels.model_is_planar);
  }
  if (const val known = object["known"]; !known.isUndefined()) {
    feed.known = std::make_shared<const onnx::Tensor>(
        known.instanceof(val::global("BigInt64Array"))
            ? onnx::Tensor::from_integers(feed.tensor, feed.shape, vector_from_js<int64_t>(known), feed.type)
            : onnx::Tensor::from_doubles(feed.tensor, feed.shape, vector_from_js<double>(known), feed.type));
  }
  return feed;
}

std::vector<Feed> feeds_from_js(const val& feeds) {
  std::vector<Feed> result;
  for (const val& feed : elements(feeds)) result.push_back(feed_from_js(feed));
  return result;
}

InferenceRequest request_from_js(const val& object) {
  InferenceRequest request{feeds_from_js(object["feeds"])};
  for (const val& wanted : elements(object["wanted"])) {
    request.wanted.push_back({wanted["tensor"].as<std::string>(), wanted["toChannelsLast"].isTrue()});
    read(wanted, "parameter", request.wanted.back().parameter);
  }
  read(object, "live", request.live);
  read(object, "withProbabilities", request.with_probabilities);
  read(object, "asTags", request.as_tags);
  if (const val stage = object["stage"]; !stage.isUndefined()) {
    request.stage = {strings_from_js(stage["path"]), strings_from_js(stage["inherited"])};
  }
  return request;
}

TrainerSettings trainer_settings_from_js(const val& object) {
  TrainerSettings settings;
  StepRecipe& recipe = settings.recipe;
  for (const val& input : elements(object["inputs"])) {
    const Feed& feed = recipe.feeds.emplace_back(feed_from_js(input["feed"]));
    settings.format.inputs.push_back({.size = element_count(feed.shape, 1, rank(feed.shape)),
                                      .image = layout_from_js(input["image"]),
                                      .holds_bytes = feed.pixels.has_value()});
  }
  for (const val& target : elements(object["targets"])) {
    recipe.target_sizes.push_back(target["size"].as<int>());
    settings.format.targets.push_back({.size = recipe.target_sizes.back(), .image = layout_from_js(target["image"])});
  }
  if (!object["optimizer"].isUndefined()) recipe.optimizer = optimizer_from_js(object["optimizer"]);
  if (!object["schedule"].isUndefined()) settings.schedule = schedule_from_js(object["schedule"]);
  if (!object["augment"].isUndefined()) settings.augmentation = augmentation_from_js(object["augment"]);
  for (const val& given : elements(object["losses"])) {
    Loss& loss = recipe.losses.emplace_back(loss_from_js(given));
    if (!loss.classifies()) continue;
    FieldFormat& target = settings.format.targets.at(loss.targets.at(0));
    target.holds_classes = true;
    target.ignore_index = loss.ignore_index;
    if (settings.augmentation.mixup == 0 || loss.soft_targets || loss.is_binary()) continue;
    // Mixup gives the step a probability for each class in place of the index.
    loss.soft_targets = true;
    target.indexed_classes = loss.classes;
    recipe.target_sizes[loss.targets[0]] = element_count({target.size, loss.classes});
  }
  read(object, "live", recipe.live);
  read(object, "frozen", recipe.frozen);
  read(object, "trainingNodes", recipe.training_nodes);
  read(object, "batchSize", settings.batch_size);
  read(object, "joinsLoneSample", settings.joins_lone_sample);
  read(object, "shuffle", settings.shuffle);
  read(object, "seed", settings.seed);
  return settings;
}

}  // namespace convlet::bindings
