// For all sorting in the engine. std::sort is a little faster, but adds 1 KB to the download for each type it sorts.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace convlet {

// Equal items end up in no particular order.
template <class T, class Less = std::less<>>
void heap_sort(std::vector<T>& items, Less less = {}) {
  std::make_heap(items.begin(), items.end(), less);
  std::sort_heap(items.begin(), items.end(), less);
}

}  // namespace convlet
