#pragma once

#include "results/results.hpp"

// What can still be asked of a problem once it is solved. Every rank passes the same points, and
// gets the whole answer. All calls are collective over the problem's grid.
namespace eigenbayes::detail {

/// From their coordinates, point after point.
PointList listed_points(std::span<const double> coordinates, int dim);

/// The position of the unknown field of this name; the first, if the name is empty.
int find_field(const InverseProblem& problem, const std::string& name);

/// A field at some points. Those outside the domain are refused.
Quantity field_at(const InverseProblem& problem, int field, const PointList& points, Log& log);

/// The eigenfunctions of the first field's series, with a row for each point.
Matrix modes_at(const InverseProblem& problem, const PointList& points, Log& log);
/// G: the readings of each eigenfunction, with a row for each reading.
Matrix forward_matrix(const InverseProblem& problem);

/// Draws of what chains would store, from a posterior that has none. They form one chain.
Results::Chains independent_draws(const InverseProblem& problem, const Posterior& posterior,
                                  int count);

}  // namespace eigenbayes::detail
