#pragma once

#include "inference/numbered_problem.hpp"
#include "inference/potential.hpp"

namespace eigenbayes::detail {

/// Phi(z) = |L^-1 (readings - data)|^2 / 2 + log det(L L') / 2 for a problem with unknown numbers,
/// where L L' is the noise's covariance. The determinant is relative to that at the priors'
/// medians.
///
/// Phi costs one solve of the model, and its gradient one more for each of the model's numbers.
/// Each evaluation sets the map's numbers afresh, so others may use the map in between.
class NumberedPotential final : public Potential {
 public:
  /// Collective over the space group.
  explicit NumberedPotential(NumberedProblem problem);

  /// All the readings, in the table's order.
  void set_data(std::span<const double> data) { data_ = problem_.sensors.select(data); }

  int dimension() const override { return problem_.dimension(); }
  double cost() const override;
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  /// Gauss-Newton's, plus the Fisher information on the noise's numbers.
  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override;
  bool has_exact_hessian() const override { return true; }

  /// This rank's readings at the last z, or NaN if the model failed there.
  const Vector& readings() const { return readings_; }
  /// Their derivatives at the last z with a gradient, a row for each of the model's numbers.
  const Matrix& slopes() const { return slopes_; }

 private:
  [[nodiscard]] bool solve(std::span<const double> z, std::span<double> readings);
  [[nodiscard]] bool linearise(std::span<const double> z);
  Noise noise_at(std::span<const double> z) const;
  double misfit(const Noise& noise, Vector& whitened) const;
  double noise_slope(std::span<const double> z, int number) const;
  void pull_back(std::span<double> gradient);
  void add_information(std::span<const double> z, std::span<const double> direction,
                       std::span<double> result);

  NumberedProblem problem_;
  int inputs_;  ///< the coordinates before the numbers
  Noise noise_;
  double median_log_determinant_;
  bool has_numbers_set_ = false;
  Vector data_;
  Vector readings_;
  Vector whitened_;
  Matrix slopes_;
  std::optional<Matrix> information_;  ///< of `noise_`, once it has been needed
};

}  // namespace eigenbayes::detail
