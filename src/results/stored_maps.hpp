#pragma once

#include "io/vtkhdf.hpp"
#include "problem/measurements.hpp"

namespace eigenbayes::detail {

/// The maps of a whole grid at some points, by the elements of this degree that linear_grid() cut
/// it from. Points outside are refused. It does not communicate.
Columns interpolate_maps(const VtkGrid& whole, int degree, const PointList& points);

}  // namespace eigenbayes::detail
