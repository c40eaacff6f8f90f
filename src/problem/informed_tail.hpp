#pragma once

#include "problem/functionals.hpp"

namespace eigenbayes::detail {

/// About how many directions of a tail the readings see, unless they are fewer themselves.
constexpr int expected_directions = 300;
/// Chains pay for each direction at every step.
constexpr int most_nonlinear_directions = 1000;

/// What must be independent of the remainder of a whole series.
struct TailViewers {
  const ForwardModel& model;
  const FunctionalWeights& functionals;
  std::vector<FieldMap*> states;  ///< further maps, whose readings are outputs
  std::vector<Vector> numbers;    ///< further values of the model's numbers at which to look
};

/// Gives a block of random combinations of a map's whitened readings, as weights on its readings.
using Combinations = std::function<Matrix(int round, int width)>;

/// Gives one unknown's open prior a coordinate for each direction of its tail that they see, and
/// closes it. Collective over the whole grid.
void add_informed_directions(OpenPrior& prior, int unknown, const TailViewers& viewers, Log& log);

// The parts of that, which leave the prior open.

/// Adds what those combinations see, up to about `most` directions.
void add_directions_seen(OpenPrior& prior, int unknown, const ForwardModel& model, FieldMap& map,
                         Combinations weights, int most, Log& log);
/// Adds what the viewers' states and functionals see.
void add_output_directions(OpenPrior& prior, int unknown, const TailViewers& viewers, Log& log);

}  // namespace eigenbayes::detail
