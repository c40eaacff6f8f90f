#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/matrix.hpp"
#include "inference/matern_process.hpp"

namespace eigenbayes::detail {

/// From knot n to the next: x_i = decay_i x_i + before_i q(t_n) + after_i q(t_(n+1)).
struct LagStep {
  Vector decay, before, after;
  /// Where this is not zero, lags i and i + 1 also turn: x_i gains turn_i x_(i+1), and x_(i+1)
  /// loses turn_i x_i. They have one history.
  Vector turn;
};

/// Readings of unknown histories q through first-order lags x. Reading `row`, of a form at knot n,
/// is
///
///     weights(form, :) x_n + sum over h of direct(form, h) scale(n, h) q_h(t_n)
///         + statics(row, :) a + its sensor's offset + noise.
///
/// The standard normal coordinates z hold a and each history's innovations.
struct RecordModel {
  struct History {
    std::shared_ptr<const MaternProcess> process;  ///< all on the same knots
    int first = 0;                                 ///< where its innovations begin in z
  };
  struct Reading {
    int knot = 0;
    int form = 0;
    int sensor = 0;  ///< numbered from 0
    double sigma = 1;
  };

  std::vector<History> histories;
  std::vector<int> driven_by;  ///< the history of each lag
  /// Each pass over the record calls this for n = 0, 1, ... with the same arrays, which have an
  /// entry for each lag. It fills them and returns true, or from n = 1 on may leave them and return
  /// false if the step is like the one before. Every pass must get the same answers.
  std::function<bool(int n, LagStep& step)> step;
  Vector initial;  ///< at the first knot each lag is this times its history; empty for zeros
  Matrix weights;  ///< forms by lags
  Matrix direct;   ///< forms by histories, or empty
  Matrix scale;    ///< knots by histories, or empty for ones

  std::vector<Reading> readings;  ///< in any order, which is that of the data
  /// One sensor's noise has the correlation exp(-dt / this), or none if this is 0. Further
  /// readings at the same knot form series of their own, as in Noise.
  double correlation_time = 0;
  double offset = 0;  ///< the sd of each sensor's constant error, which has no coordinate in z

  ConstView statics;     ///< readings by static coordinates, or empty
  int first_static = 0;  ///< where those begin in z
  /// The size of z, or 0 for the least that holds all ranges. Other coordinates keep their prior.
  int dimension = 0;

  const Vector& knots() const { return histories.front().process->knots(); }
};

/// Refuses a model whose parts do not fit together, and returns the size of z.
int checked_dimension(const RecordModel& model);

}  // namespace eigenbayes::detail
