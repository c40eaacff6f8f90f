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

/// How readily small supernodes are merged, at the price of zeros.
enum class Merging { to_fill_panels, sparing };

/// The `expected_solves` of a chain, with its factorisations.
constexpr double solves_of_a_chain = 1e5;

/// Leaves out the rows and columns with `fixed` set. The rows `last` are no pivots, and end each
/// list in their own order. `expected_solves` decides whether nested dissection is worth its time.
Supernodes find_supernodes(const Pattern& pattern, const std::vector<bool>& fixed,
                           double expected_solves, std::span<const int> last,
                           Merging merging = Merging::to_fill_panels);

}  // namespace eigenbayes::detail
