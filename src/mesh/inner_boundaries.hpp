#pragma once

#include "mesh/mesh_builder.hpp"

namespace eigenbayes::detail {

/// Where the sides of one boundary group lie.
struct GroupPlaces {
  bool is_on_boundary = false;
  std::optional<Point> between_cells;
  std::optional<Point> across_cells;  ///< in the domain or on its boundary, but no cell's side
};

GroupPlaces find_places(const BuiltMesh& built, const std::string& name_or_number);

/// Labels the facets between cells that are in these groups, on both of their sides. The labels of
/// the outer boundary stay as they are.
void label_inner_boundaries(BuiltMesh& built, const std::vector<std::string>& names_or_numbers);

}  // namespace eigenbayes::detail
