#pragma once

#include "fem/space.hpp"
#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// A mesh on one rank, divided into regions of constant conductivity. The free nodes that are
/// shared between regions, or have a Robin term, are its skeleton. The other free nodes are inside.
struct Substructures {
  /// `region` has each cell's, and `transfer` the entries of the Robin terms.
  Substructures(const Space& space, const std::vector<bool>& fixed, std::span<const int> region,
                std::span<const double> transfer);

  int regions() const { return nodes.rows(); }
  int widest_border() const;
  /// The sum of the squares of the borders' lengths.
  double border_pairs() const;
  /// That of the skeleton's matrix, in which each border is dense.
  Pattern skeleton_pattern() const;
  /// An order of elimination for it, from each cell's region.
  std::vector<int> dissection(std::span<const int> region) const;
  /// A number for each region, which differs between any two that share a node.
  std::vector<int> colours() const;

  int skeleton_size = 0;
  std::vector<int> place;   ///< of each node in the skeleton, or -1
  std::vector<int> inside;  ///< the region that each node is inside, or -1
  Pattern nodes;            ///< a sorted row for each region
  Pattern borders;          ///< and the places of those that are in the skeleton
};

}  // namespace eigenbayes::detail
