#pragma once

#include <algorithm>
#include <vector>

namespace eigenbayes::detail {

/// Each value once, in ascending order.
template <class T>
std::vector<T> sorted_distinct(std::vector<T> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

}  // namespace eigenbayes::detail
