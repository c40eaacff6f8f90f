#pragma once

#include <span>
#include <vector>

#include "mesh/point.hpp"

namespace eigenbayes::detail {

/// Each row's sensor, counted from 0 by first appearance. Rows share one if they have the same
/// point and, unless `labels` is empty, the same label.
std::vector<int> number_sensors(std::span<const Point> points, std::span<const double> labels = {});

}  // namespace eigenbayes::detail
