#pragma once

#include "core/comm.hpp"
#include "inference/gaussian.hpp"

namespace eigenbayes::detail {

/// y = G diag(weights) z + sigma w, with z and w standard normal. The rows are spread over ranks.
struct LinearProblem {
  Comm comm;
  ConstView forward;  ///< this rank's rows of G
  Vector weights;
  Vector sigma;

  int dimension() const { return static_cast<int>(weights.size()); }
  /// G diag(weights) z
  Vector predict(std::span<const double> z) const;
  /// With A = diag(1 / sigma) G diag(weights): A' (residual / sigma). Collective.
  Vector project(std::span<const double> residual) const;
  /// A'A, or T A'A T' for a lower triangular T. Collective.
  Matrix information(const Matrix* transform = nullptr) const;
};

/// The exact posterior of a LinearProblem. The covariance does not depend on the data, so one
/// object serves many data sets. All calls are collective.
class ConjugateSolver {
 public:
  explicit ConjugateSolver(LinearProblem problem);

  const std::shared_ptr<const CovarianceRoot>& covariance() const { return covariance_; }

  struct Conditioned {
    Vector mean;
    double log_evidence;
  };
  /// For this rank's rows of y.
  Conditioned condition_on(std::span<const double> data) const;

 private:
  LinearProblem problem_;
  std::shared_ptr<const CovarianceRoot> covariance_;
};

}  // namespace eigenbayes::detail
