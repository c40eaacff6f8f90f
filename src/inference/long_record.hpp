#pragma once

#include <cstdint>
#include <span>

#include "inference/record_model.hpp"

namespace eigenbayes::detail {

/// The log density of the data, in one pass that keeps nothing for a smoother.
double log_evidence(const RecordModel& model, std::span<const double> data);

/// The Gaussian posterior of a RecordModel's coordinates z, with a square root of its covariance.
/// Each call takes time linear in the knots, and none is collective.
class LongRecord {
 public:
  /// It keeps nothing of the model but the histories.
  LongRecord(const RecordModel& model, std::span<const double> data);

  int dimension() const { return static_cast<int>(mean_.size()); }
  const std::vector<RecordModel::History>& histories() const { return histories_; }
  /// The fraction of the blocks that repeat the one before, and so cost little time and no memory.
  double repeated_fraction() const;

  const Vector& mean() const { return mean_; }
  double log_evidence() const { return log_evidence_; }

  /// The variances of the histories: a row for each knot, and a column for each history.
  Matrix history_variances() const;
  /// The variance of f'z for each column f.
  Vector variances(ConstView columns) const;
  /// Posterior draws of z less its mean, a column for each draw from `first` on.
  Matrix deviations(std::uint64_t seed, int first, int count) const;

 private:
  /// What the smoother needs of a RecordBlock, in its terms.
  struct Factor {
    Matrix to_unknowns;
    Matrix start;  ///< only the rows of the histories' processes
  };
  struct Stage {
    int first_knot = 0;
    int knots = 0;
    std::shared_ptr<const Factor> factor;
  };

  /// How many of a stage's v are the next one's xi.
  int passed_on(int stage) const;
  /// The rows of z for a stage's innovations, in their order.
  std::vector<int> rows_of(const Stage& stage) const;
  void smooth(const std::function<Matrix(int stage)>& coordinates, View z) const;

  std::vector<RecordModel::History> histories_;
  std::vector<Stage> stages_;
  std::vector<int> unseen_;  ///< the coordinates that keep their prior
  /// The posterior's root for the static coordinates a, and the change in the mean of all z with
  /// it.
  Matrix static_root_;
  Vector mean_;
  double log_evidence_ = 0;
};

}  // namespace eigenbayes::detail
