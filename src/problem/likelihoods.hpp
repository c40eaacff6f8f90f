#pragma once

#include "inference/likelihood.hpp"
#include "io/column_files.hpp"
#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

/// A matrix of the posterior that comes from G is spread over the ranks from 8 MB on.
constexpr double spread_entries = 1e6;

/// The readings as a quantity, perhaps in a shorter form that can still be averaged.
struct ReadingsQuantity {
  Quantity quantity;
  /// From this rank's entries of it to all the readings, in the table's order. Collective.
  std::function<Vector(const Vector&)> to_table;

  Vector at(std::span<const double> z) const;
};

/// A likelihood, with the readings that it compares with the data. It refers to its model.
struct FittedModel {
  Likelihood likelihood;
  ReadingsQuantity readings;
};

// Each is collective over the whole grid.

/// For a linear physics and one series: the matrix G of the eigenfunctions' readings, spread over
/// all ranks. `store` keeps its columns, and with `keep` also once they are complete.
FittedModel matrix_likelihood(const ForwardModel& model, ColumnStore& store, bool keep, Log& log);
/// For a linear physics under any prior and link, through a ReducedMap.
FittedModel reduced_likelihood(const ForwardModel& model, Log& log);
/// For any physics. Each evaluation solves its equation.
FittedModel direct_likelihood(const ForwardModel& model);

}  // namespace eigenbayes::detail
