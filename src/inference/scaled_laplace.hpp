#pragma once

#include "inference/laplace.hpp"
#include "inference/scale_quadrature.hpp"

namespace eigenbayes::detail {

/// Phi(prior z) / noise^2, for fixed factors on the noise and the prior.
class ScaledPotential final : public Potential {
 public:
  ScaledPotential(Potential& plain, double noise, double prior)
      : plain_(plain), precision_(1 / (noise * noise)), prior_(prior), x_(plain.dimension()) {}

  int dimension() const override { return plain_.dimension(); }
  bool has_gradient() const override { return plain_.has_gradient(); }
  bool is_quadratic() const override { return plain_.is_quadratic(); }
  bool has_exact_hessian() const override { return plain_.has_exact_hessian(); }
  double evaluate(std::span<const double> z, std::span<double> gradient) override;
  void apply_hessian(std::span<const double> z, std::span<const double> direction,
                     std::span<double> result) override {
    apply_hessians(z, as_row(direction), as_writable_row(result));
  }
  void apply_hessians(std::span<const double> z, ConstView directions, View results) override;
  int hessians_at_once() const override { return plain_.hessians_at_once(); }
  void evaluate_batch(ConstView z, std::span<double> values, View gradients) override;
  bool takes_batches() const override { return plain_.takes_batches(); }

 private:
  Potential& plain_;
  double precision_;
  double prior_;
  Vector x_;
};

/// Laplace's approximation at the likeliest factors, and the linear problem that it defines, over
/// which the factors can be integrated. With known scales both factors are 1.
struct ScaledLaplace {
  struct Start {
    static Start at_medians(Vector z, const ScalePriors& priors);

    Vector z;  ///< of the ScaledPotential
    double noise = 1;
    double prior = 1;
  };

  /// Alternates between the mode and the factors until they agree. Collective.
  ScaledLaplace(Potential& potential, const ScalePriors& priors, double tolerance,
                const ProcessGrid& grid, Log& log, Start start);

  /// In the plain potential's coordinates.
  Vector mode() const;
  /// That of such a point from the mode, in standard deviations.
  double distance(const Vector& x) const;

  double noise = 1;
  double prior = 1;
  Laplace laplace;  ///< of the ScaledPotential
  /// In the plain potential's coordinates along the directions.
  DiagonalProblem problem;
  std::optional<ScaleQuadrature> quadrature;
  /// The logarithm of the posterior's mass about this mode, up to a constant that all modes share.
  double log_mass = 0;
};

}  // namespace eigenbayes::detail
