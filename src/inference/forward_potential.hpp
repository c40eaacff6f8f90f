#pragma once

#include "inference/forward_map.hpp"
#include "inference/input_map.hpp"
#include "inference/noise.hpp"
#include "inference/potential.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {

/// Phi(z) = |L^-1 (map(inputs(z)) - data)|^2 / 2 + constant, where L L' is the noise's covariance.
class ForwardPotential final : public Potential {
 public:
  /// `map` must outlive it. Collective.
  ForwardPotential(InputMap inputs, ForwardMap& map, Noise noise, Comm space);

  void set_data(Vector data, double constant = 0);

  int dimension() const override { return inputs_.dimension(); }
  double cost() const override { return cost_; }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  /// Gauss-Newton's.
  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override;
  void apply_hessians(std::span<const double> z, ConstView directions, View results) override;
  int hessians_at_once() const override { return map_.prefers_blocks() ? lanes : 1; }
  void evaluate_batch(ConstView z, std::span<double> values, View gradients) override;
  bool takes_batches() const override { return takes_batches_; }
  bool has_exact_hessian() const override { return true; }

  /// This rank's readings at the last z.
  std::span<const double> readings() const { return single_.readings.values(); }
  /// Those at any z. They cost nothing if it was in the last batch, as a chain's state mostly was.
  void readings_at(std::span<const double> z, std::span<double> values);

 private:
  /// Work space for a block of one width.
  struct Blocks {
    Matrix z;
    Matrix values;
    Matrix slopes;
    Matrix on_inputs;
    Matrix readings;
    Matrix whitened;
  };

  Blocks make_blocks(int width, bool for_evaluation) const;
  void evaluate_columns(ConstView z, Blocks& blocks, std::span<double> values, View gradients);
  void hessian_times(ConstView directions, Blocks& blocks, View results);
  void pull_back(Blocks& blocks, const Matrix& slopes, View gradients);

  InputMap inputs_;
  ForwardMap& map_;
  Noise noise_;
  Comm space_;
  double cost_;
  bool takes_batches_;
  Vector data_;
  double constant_ = 0;
  Blocks single_;
  Blocks batch_;
  Matrix batch_points_;  ///< a row for each z that its readings belong to
  Blocks for_hessians_;
};

}  // namespace eigenbayes::detail
