#include "runtime/rehearsal.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/random.h"

namespace convlet {
namespace {

// ConvNeXt's layer scales, for one, start at 1e-6.
constexpr float kLargestHidingWeight = 1e-4F;
constexpr float kBiasStandIn = 0.1F;
// Both lie below the moments of ordinary gradients.
constexpr float kSeededMean = 1e-5F;
constexpr float kSeededMeanSquare = 1e-9F;
constexpr int kMeanSquareTensor = 2;
constexpr size_t kSketchSize = 1024;

float signed_unit(uint32_t key, size_t index) { return 2 * random_unit(key, index) - 1; }

}  // namespace

bool vary_weights(Session& session, float jitter, int round) {
  const MemoryScope scope(session.network().memory());
  bool has_replaced = false;
  int variable = 0;
  for (const onnx::Parameter& parameter : session.network().parameters()) {
    const std::vector<float>& given = *session.values(variable);
    // A lone number may be part of a formula, such as the epsilon under a root.
    const bool hides =
        given.size() > 1 && std::ranges::all_of(given, [](float w) { return std::abs(w) < kLargestHidingWeight; });
    if (hides || jitter > 0) {
      std::vector<float> weights = given;
      const uint32_t key = derive_key(0, variable);
      const bool is_kernel = hides && parameter.shape.size() > 1;
      const float size = is_kernel
                             ? std::sqrt(static_cast<float>(parameter.shape.back()) / static_cast<float>(given.size()))
                             : kBiasStandIn;
      for (size_t i = 0; i < weights.size(); ++i) {
        if (hides) weights[i] = size * (parameter.is_statistic() ? random_unit(key, i) : signed_unit(key, i));
        weights[i] *= 1 + jitter * signed_unit(derive_key(key, round), i);
      }
      session.set_values(variable, std::move(weights));
    }
    has_replaced = has_replaced || hides;
    variable += ParameterState::kTensors;
  }
  return has_replaced;
}

void seed_moments(Session& session) {
  const MemoryScope scope(session.network().memory());
  for (int variable = 0; variable < std::ssize(session.network().parameters()) * ParameterState::kTensors; ++variable) {
    const int tensor = variable % ParameterState::kTensors;
    if (tensor == 0 || !session.is_updated(variable)) continue;
    std::vector<float> moment(session.values(variable - tensor)->size());
    const float size = tensor == kMeanSquareTensor ? kSeededMeanSquare : kSeededMean;
    for (size_t i = 0; i < moment.size(); ++i) moment[i] = size * (0.5F + random_unit(variable, i));
    session.set_values(variable, std::move(moment));
  }
}

std::vector<double> sketch(Session& session, int variable) {
  if (!session.is_updated(variable)) return {};
  const std::vector<float>& values = *session.values(variable);
  std::vector<double> sums(std::min(values.size(), kSketchSize));
  const double scale = std::sqrt(static_cast<double>(sums.size()) / static_cast<double>(values.size()));
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = variable % ParameterState::kTensors == kMeanSquareTensor ? std::sqrt(values[i]) : values[i];
    sums[i % kSketchSize] += std::copysign(scale, signed_unit(0, i)) * value;
  }
  return sums;
}

}  // namespace convlet
