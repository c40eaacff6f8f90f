#pragma once

#include <array>

// Where few forms read many columns, it is cheaper to step each form backwards in time once, and to
// keep every term. A column then takes only a dense product.
namespace eigenbayes::detail {

/// The terms may take 800 MB.
constexpr double most_stepped_entries = 1e8;
/// They are kept if that costs less than this share of stepping each column.
constexpr double stepped_cost_share = 0.7;

/// The cost of those products for each term, in solves.
constexpr double cost_of_products(double forms, double columns, int dim) {
  // In the time of one solve, a dense product does this many multiplications for each node.
  constexpr std::array dense_per_solve{50.0, 300.0, 1500.0};
  return columns * forms / dense_per_solve[dim - 1];
}

}  // namespace eigenbayes::detail
