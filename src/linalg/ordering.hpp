#pragma once

#include <array>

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

/// For each row, the first and the last of the cells that it belongs to.
using CellSpans = std::vector<std::array<int, 2>>;

/// Nested dissection for cells that are in the order of a recursive bisection: each row comes after
/// those of both halves of the shortest run that has all its cells. On a plane grid that is as good
/// as any, and takes no time.
std::vector<int> dissection_order(const CellSpans& spans);

/// Leaves out the rows and columns with `fixed` set. The rows `last` are no pivots, and end each
/// list in their own order. `expected_solves` decides whether nested dissection is worth its time.
/// `suggested`, unless it is empty, is a dissection of all the rows that may spare that time.
Supernodes find_supernodes(const Pattern& pattern, const std::vector<bool>& fixed,
                           double expected_solves, std::span<const int> last,
                           std::span<const int> suggested,
                           Merging merging = Merging::to_fill_panels);

}  // namespace eigenbayes::detail
