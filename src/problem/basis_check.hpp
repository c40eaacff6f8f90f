#pragma once

#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

/// Keeps a map's reduced basis as good as its full model, for the numbers that it is asked about.
class BasisCheck {
 public:
  /// `model` must outlive it, and its own map must allow a reduced basis. Collective over the whole
  /// grid.
  explicit BasisCheck(const ForwardModel& model);

  /// Compares the two, unless an earlier comparison reached further, and enriches the basis if they
  /// differ. True if the map changed. Collective over the space group.
  bool refine_at(std::span<const double> numbers, const Noise& noise);

 private:
  /// The readings of the centres, followed by those of the draws, whitened.
  Matrix readings(const Noise& noise) const;
  double gap(const Matrix& full, const Noise& noise) const;

  /// Numbers at which the basis took terms, and how far from each it has proved good.
  struct Snapshot {
    Vector numbers;
    Vector reach;
  };

  const ForwardModel& model_;
  Matrix draws_;
  std::vector<Snapshot> snapshots_;
  bool has_failed_ = false;
};

}  // namespace eigenbayes::detail
