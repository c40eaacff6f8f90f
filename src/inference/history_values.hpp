#pragma once

#include <memory>
#include <vector>

#include "inference/affine_map.hpp"
#include "inference/matern_process.hpp"

namespace eigenbayes::detail {

/// A history at some of its knots. The posterior of a long record knows this map, and gives all its
/// variances in one pass.
class HistoryValues final : public AffineMap {
 public:
  /// The process's innovations begin at `first` in z. The `knots` may be in any order and may
  /// repeat, and `offset` has an entry for each.
  HistoryValues(std::shared_ptr<const MaternProcess> process, int first, int dimension,
                std::vector<int> knots, Vector offset)
      : AffineMap(dimension, std::move(offset)),
        process_(std::move(process)),
        first_(first),
        knots_(std::move(knots)) {}

  const MaternProcess& process() const { return *process_; }
  int first() const { return first_; }
  const std::vector<int>& knots() const { return knots_; }

  void apply(ConstView z, View values) const override;
  void apply_transposed(ConstView weights, View z) const override;
  double cost() const override;

 private:
  std::shared_ptr<const MaternProcess> process_;
  int first_;
  std::vector<int> knots_;
};

}  // namespace eigenbayes::detail
