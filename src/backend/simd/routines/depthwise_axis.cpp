#include "backend/simd/routines/depthwise_axis.h"

#include <algorithm>

namespace convlet::simd {

int DepthwiseAxis::source(int target, int tap) const {
  const int64_t shift = int64_t{tap} * window.dilation - window.pad;
  if (is_gradient && (target - shift) % window.stride != 0) return -1;
  const int64_t position = is_gradient ? (target - shift) / window.stride : int64_t{target} * window.stride + shift;
  return position >= 0 && position < sources() ? static_cast<int>(position) : -1;
}

std::vector<TargetGroup> group_targets(const DepthwiseAxis& axis, int most) {
  // The groups of a gradient read alike only if they hold whole strides.
  const int size = even_part(axis.targets(), most, axis.is_gradient ? axis.window.stride : 1);
  std::vector<TargetGroup> groups;
  for (int first = 0; first < axis.targets(); first += size) {
    TargetGroup group{first, 0, std::min(size, axis.targets() - first)};
    for (int target = 0; target < group.count; ++target) {
      for (int tap = 0; tap < axis.window.size; ++tap) {
        const TargetGroup::Term term{target, tap, axis.source(first + target, tap)};
        if (term.source < 0) continue;
        auto place = group.terms.end();
        while (place != group.terms.begin() && place[-1].source > term.source) --place;
        group.terms.insert(place, term);
      }
    }
    if (!group.terms.empty()) group.first_source = group.terms[0].source;
    for (TargetGroup::Term& term : group.terms) term.source -= group.first_source;

    if (groups.empty() || groups.back().count != group.count || groups.back().terms != group.terms) {
      groups.push_back(std::move(group));
    } else if (TargetGroup& last = groups.back(); last.repeats++ == 1) {
      last.source_step = group.first_source - last.first_source;
    }
  }
  return groups;
}

}  // namespace convlet::simd
