#include "fem/error_estimate.hpp"

#include <numeric>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

void ErrorEstimate::include(double its_excess, const Vector& indicators, const Comm& space) {
  excess = std::max(excess, its_excess);
  const double total = space.sum(std::accumulate(indicators.begin(), indicators.end(), 0.0));
  if (its_excess < notable || !(total > 0)) return;
  by_cell.resize(indicators.size());
  add_scaled(its_excess / total, indicators, by_cell);
}

}  // namespace eigenbayes::detail
