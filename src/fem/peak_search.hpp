#pragma once

#include <cmath>

#include "fem/space.hpp"

namespace eigenbayes::detail {

struct Peak {
  double value = NAN;
  Point place{};
};

/// Finds the largest value of a function, or for `sign` = -1 the smallest, among the places where a
/// weight is positive. It is NaN if there are none. Collective, and the same on all ranks.
using PeakSearch = std::function<Peak(std::span<const double> values)>;

/// For values that end with those at these sites.
PeakSearch search_sites(const Comm& comm, std::span<const Site> sites, const Coefficient& weight,
                        double sign);

/// For values that begin with those at this rank's owned nodes. It climbs from the best nodes,
/// since a peak lies between them, or on the edge of the weight. `space` must outlive it.
PeakSearch search_space(const Space& space, const Coefficient& weight, double sign);

/// search_space() for a continuous field, and otherwise search_sites() at those of its FieldRule.
PeakSearch search_body(const Space& space, bool is_continuous, const Coefficient& weight,
                       double sign);

}  // namespace eigenbayes::detail
