// Seeded orders and splits of a data set.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace convlet {

void shuffle(std::span<int> items, uint32_t key);

// The samples to hold back for validation, in ascending order: `share` of each class, but never all of one.
std::vector<int> stratified_holdout(std::span<const int> classes, double share, uint32_t seed);

}  // namespace convlet
