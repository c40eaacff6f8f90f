#pragma once

#include "inference/laplace.hpp"
#include "inference/number_quadrature.hpp"
#include "inference/numbered_potential.hpp"
#include "inference/reshaping.hpp"

namespace eigenbayes::detail {

/// The likeliest numbers of a nonlinear problem whose priors have unknown shapes.
///
/// The mode of all the coordinates together will not do, since it takes no account of how much room
/// each shape leaves the field. So this alternates between the field's mode for fixed numbers, and
/// the numbers' mode with the field integrated out of the problem that is linearised there.
///
/// As a Potential it is Phi at those numbers, of the standard normal coordinates for their shape.
class ShapeFit final : public Potential {
 public:
  /// `problem` must outlive it. Collective over the grid.
  ShapeFit(const NumberedProblem& problem, const Vector& data, const ProcessGrid& grid, Log& log);

  /// The root is that of the last linearised problem.
  const NumberMode& numbers() const { return numbers_; }
  const std::shared_ptr<const Reshaping>& reshaping() const { return reshaping_; }
  /// Of this potential.
  const PosteriorMode& mode() const { return mode_; }
  bool converged() const { return is_settled_ && mode_.converged; }
  /// The problem with its map linearised at the mode. It is valid until that map is next evaluated.
  /// Collective over the space group.
  NumberedProblem linearised();

  int dimension() const override { return problem_.map->inputs(); }
  double cost() const override { return plain_.cost() + 2 * reshaping_->cost(); }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override;
  bool has_exact_hessian() const override { return true; }

 private:
  /// T z, followed by zeros in place of the numbers.
  Vector reshaped(std::span<const double> z) const;
  void pull_back(std::span<const double> plain, std::span<double> result) const;

  const NumberedProblem& problem_;
  NumberedPotential plain_;
  NumberMode numbers_;
  std::shared_ptr<const Reshaping> reshaping_;
  PosteriorMode mode_;
  bool is_settled_ = false;
  Vector x_;  ///< the plain coordinates of the last z
};

}  // namespace eigenbayes::detail
