#pragma once

#include "core/log.hpp"
#include "inference/numbered_problem.hpp"

namespace eigenbayes::detail {

/// The directions of the linear coordinates that the readings inform, at one value of the numbers
/// or at several. It grows by products of the whitened map's transpose with random vectors, and
/// those also show what it misses (Halko, Martinsson and Tropp 2011).
class InformedSubspace {
 public:
  explicit InformedSubspace(int dimension) : directions_(0, dimension) {}

  /// Orthonormal rows, the same on every rank.
  const Matrix& directions() const { return directions_; }

  /// Grows until the map, at its present numbers, sees next to nothing outside the subspace. False
  /// if that was so already. The coordinates' prior is standard normal, unless there is a
  /// `reshaping`. Collective over the grid.
  bool extend(const NumberedProblem& problem, const Noise& noise, const Reshaping* reshaping,
              const ProcessGrid& grid, Log& log);

 private:
  Matrix probe(const NumberedProblem& problem, const Noise& noise, const ProcessGrid& grid);
  void remove_inside(View rows) const;
  void append(View rows, double least_square);

  Matrix directions_;
  int probes_ = 0;  ///< the blocks so far, each of which has its own random numbers
};

}  // namespace eigenbayes::detail
