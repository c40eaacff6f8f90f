#pragma once

#include "core/log.hpp"
#include "core/partition.hpp"
#include "inference/design_posterior.hpp"

namespace eigenbayes::detail {

/// Candidates for sensors under one linear model.
struct LinearCandidates {
  DesignPosterior posterior;  ///< given the sensors that exist
  int readings;               ///< of each candidate
  Matrix rows;  ///< the whitened readings of this rank's candidates, one after another
};

/// Chooses candidates so that a goal's variance, averaged over some linear models, is least. All
/// calls are collective over the candidates' ranks, and give every rank the same answer.
class SensorSearch {
 public:
  SensorSearch(std::vector<LinearCandidates> models, Partition candidates);

  /// Adds the best candidate `count` times, and then exchanges one at a time while that helps.
  /// Returns their positions, each the best of the rest to add next.
  std::vector<int> choose(int count, Log& log) const;
  /// For each layout, a row with the goal's sd before and after each of its candidates.
  Matrix sds_of(const std::vector<std::vector<int>>& layouts, Log& log) const;

 private:
  class Attempt;
  /// For each model, the readings of these candidates.
  std::vector<Matrix> readings_of(std::span<const int> positions) const;

  std::vector<LinearCandidates> models_;
  Partition candidates_;
  std::vector<int> local_;  ///< each candidate's place among this rank's, or -1
};

}  // namespace eigenbayes::detail
