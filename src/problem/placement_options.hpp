#pragma once

#include <optional>

#include "io/table_source.hpp"
#include "mesh/reference_cell.hpp"

namespace eigenbayes::detail {

/// [placement]. docs/placement.md describes each key.
struct PlacementOptions {
  /// Without either, the candidates fill the body.
  std::optional<TableSource> candidates;
  std::string boundary;
  Vector times;      ///< ascending; empty for the default
  std::string goal;  ///< a functional or a number; empty for the first field

  /// How many sensors to add. While it is 0, the case keeps the readings that it has.
  int sensors = 0;
  std::vector<Point> chosen;  ///< their places, once those are known
};

}  // namespace eigenbayes::detail
