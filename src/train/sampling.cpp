#include "train/sampling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "graph/heap_sort.h"
#include "train/streams.h"

namespace convlet {

void shuffle(std::span<int> items, uint32_t key) {
  for (auto count = static_cast<uint32_t>(items.size()); count > 1; --count) {
    std::swap(items[count - 1], items[uint64_t{random_bits(key, count)} * count >> 32]);
  }
}

std::vector<int> stratified_holdout(std::span<const int> classes, double share, uint32_t seed) {
  std::map<int, std::vector<int>> members;
  for (int sample = 0; sample < std::ssize(classes); ++sample) members[classes[sample]].push_back(sample);
  std::vector<int> held;
  size_t seen = 0;
  for (auto& [label, samples] : members) {
    shuffle(samples, stream_key(seed, Stream::Split, label));
    // Rounding the running total keeps many small classes from all rounding the same way.
    seen += samples.size();
    const auto size = static_cast<double>(samples.size());
    const double due = std::round(share * static_cast<double>(seen)) - static_cast<double>(held.size());
    const double count = std::min({std::max(due, std::floor(share * size)), std::ceil(share * size), size - 1});
    held.insert(held.end(), samples.begin(), samples.begin() + static_cast<int>(count));
  }
  heap_sort(held);
  return held;
}

}  // namespace convlet
