#pragma once

#include <cmath>

#include "core/comm.hpp"
#include "inference/gaussian.hpp"

namespace eigenbayes::detail {

/// y = G diag(weights) z + sigma w, with z and w standard normal. The rows are spread over ranks.
struct LinearProblem {
  Comm comm;
  ConstView forward;  ///< this rank's rows of G
  Vector weights;
  Vector sigma;
  /// A matrix with this many entries is spread over the ranks too, and a smaller one is on each.
  double spread_from = INFINITY;

  int dimension() const { return static_cast<int>(weights.size()); }
  /// G diag(weights) z
  Vector predict(std::span<const double> z) const;
  /// With A = diag(1 / sigma) G diag(weights): A' (residual / sigma). Collective.
  Vector project(std::span<const double> residual) const;
  /// The lower triangle of A'A, or of T A'A T'. Collective.
  CyclicMatrix information(const CyclicMatrix* transform = nullptr) const;

  Comm holders(int rows, int cols) const;
  CyclicMatrix zeros(int rows, int cols) const { return {holders(rows, cols), rows, cols}; }
  /// Ends a sum to which each rank has added its rows' part. Collective.
  void complete_sum(CyclicMatrix& sum) const;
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
