#pragma once

#include "mesh/mesh.hpp"

// Ways in which valid cells can fail to tile a domain. Each search takes nearly linear time.
namespace eigenbayes::detail {

/// A place where two cells lie on the same side of the facet that they share. `facet_numbers` has
/// a number for each facet of each cell, the same for both cells.
std::optional<Point> find_fold(const Mesh& mesh, std::span<const int> facet_numbers);

/// A place where the boundary runs through other cells, or along them.
struct Contact {
  bool is_overlap;  ///< otherwise the cells only touch, as at a crack or at hanging nodes
  Point at;
};

/// Parts closer than this share of the mesh's diameter touch. It allows for coordinates of seven
/// digits.
constexpr double contact_gap = 5e-7;

/// An overlap if there is one, or else any contact. Parts that meet only at a point, or in 3D along
/// a line, exchange no heat and are not in contact. The mesh must be sorted in space and without
/// folds.
std::optional<Contact> find_contact(const Mesh& mesh);

}  // namespace eigenbayes::detail
