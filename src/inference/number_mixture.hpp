#pragma once

#include "inference/number_quadrature.hpp"
#include "inference/posterior.hpp"

namespace eigenbayes::detail {

/// A mixture of the posteriors at a few values of the numbers. The groups divide those nodes, and
/// all get every result.
class NumberMixture final : public Posterior {
 public:
  struct Parts {
    std::vector<Number> numbers;
    int dimension = 0;  ///< of z
    Comm ensemble;
    std::uint64_t seed = 0;
    std::optional<NumberQuadrature> quadrature;  ///< absent without numbers
    NumberNodes nodes;
    std::vector<std::unique_ptr<Posterior>> components;  ///< one for each node, on every group
  };
  NumberMixture(Parts parts, PosteriorReport report);

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override;
  /// A number's draws come from the whole quadrature, and not from the rows' nodes.
  Matrix draws(const Quantity& quantity, int count) const override;
  Vector mean(const Quantity& quantity) const override;
  /// It does not communicate.
  std::optional<Matrix> covariance(int count) const override;

 private:
  int nodes() const { return parts_.nodes.z.rows(); }
  /// What `work` makes of the quantity at each node, on every group.
  std::vector<Vector> at_nodes(const Quantity& quantity,
                               const std::function<Vector(int node, const Quantity&)>& work,
                               const std::function<bool(int node)>& is_wanted = {}) const;
  /// Smooths the first entry of a reduction's draws, whose rows at each node are listed.
  void fill_gaps(const Quantity& quantity, const std::vector<std::vector<int>>& rows,
                 Matrix& draws) const;

  Parts parts_;
};

}  // namespace eigenbayes::detail
