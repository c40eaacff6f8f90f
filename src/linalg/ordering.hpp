#pragma once

#include "linalg/sparse.hpp"

// Fill-reducing orderings, from CHOLMOD.
namespace eigenbayes::detail {

/// Supernode s has the pivots `first_pivot[s]` to `first_pivot[s + 1]`, and row s of `rows` lists
/// them and the rows below, in the order of elimination.
struct Supernodes {
  std::vector<int> first_pivot;
  Pattern rows;
};

/// Leaves out the rows and columns with `fixed` set. `expected_solves` decides whether nested
/// dissection is worth its time.
Supernodes find_supernodes(const Pattern& pattern, const std::vector<bool>& fixed,
                           double expected_solves);

/// The place of each unknown in a nested dissection, counted from 1, for entries of one triangle
/// whose rows and columns are also counted from 1.
std::vector<int> dissection_places(int size, std::vector<int> rows, std::vector<int> columns);

}  // namespace eigenbayes::detail
