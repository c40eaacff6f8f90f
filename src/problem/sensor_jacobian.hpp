#pragma once

#include "inference/directions.hpp"
#include "problem/inverse_problem.hpp"
#include "problem/sensor_map.hpp"

namespace eigenbayes::detail {

/// The derivatives of a placement's whitened readings at one z. Their columns belong to some
/// directions of the unknowns' coordinates, and then to the numbers. All calls are collective over
/// the whole grid.
class SensorJacobian {
 public:
  /// `problem` must outlive it.
  SensorJacobian(const InverseProblem& problem, Log& log);

  bool is_constant() const;
  /// False if the model cannot be solved there.
  bool linearise(std::span<const double> z);

  /// Adds the directions that one part of the sensors sees, up to about `most`. False if that left
  /// some out.
  bool extend(Directions& directions, SensorMap::Part part, int most) const;

  /// The candidates are divided over all ranks.
  Partition candidates() const;
  struct Rows {
    Matrix settled;     ///< on every rank, sensor after sensor
    int readings = 1;   ///< of each candidate, once those at many times have been combined
    Matrix candidates;  ///< this rank's
  };
  /// `draws` is how many of these will be held at once.
  Rows rows(const Directions& directions, int draws, const Origins& origin) const;

 private:
  /// Whitened readings for changes of the latent inputs, and of the unknowns' coordinates.
  Matrix of_inputs(Matrix changes) const;
  Matrix of_coordinates(const Matrix& changes) const;
  /// The rows of a block of readings that belong to one of this space rank's candidates.
  ConstView of_candidate(const Matrix& readings, int candidate) const;
  /// Those rows of a range of them, combined in time.
  Matrix combined(const Matrix& readings, const Matrix& patterns, Range range) const;

  Matrix time_patterns() const;
  Matrix unmodelled_draws(const Directions& directions) const;
  Matrix detail_at_start() const;
  void whiten_unmodelled(const Directions& directions, const Matrix& patterns, Matrix& rows) const;

  const InverseProblem& problem_;
  const SensorMap& sensors_;
  const ProcessGrid& grid_;
  Log& log_;
  InputMap inputs_;
  Range mine_;         ///< of this space rank's candidates
  Vector slopes_;      ///< of the links
  Matrix by_numbers_;  ///< whitened
};

}  // namespace eigenbayes::detail
