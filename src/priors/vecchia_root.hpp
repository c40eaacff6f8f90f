#pragma once

#include "linalg/sparse.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/maximin_order.hpp"
#include "priors/square_root.hpp"

namespace eigenbayes::detail {

struct Recursion;

/// value = (weights . earlier values) + (conditional sd) z, point after point.
class VecchiaRoot final : public SquareRoot {
 public:
  VecchiaRoot(std::span<const Point> points, const MaximinOrder& maximin,
              const MaternKernel& kernel, const MaternOptions& options, double nugget);
  /// With the order and the neighbours of `pattern`, and such entries as its entries_for() gives.
  VecchiaRoot(const VecchiaRoot& pattern, Vector entries);

  /// For the same points in other places: the weights, and then the logarithms of the conditional
  /// sds.
  Vector entries_for(std::span<const Point> points, const MaternKernel& kernel, double sd,
                     double nugget) const;
  /// In the order of z.
  const Vector& conditional_sds() const { return conditional_sd_; }
  double least_sd() const { return std::ranges::min(conditional_sd_); }

  int dimension() const override { return size(); }
  int size() const override { return static_cast<int>(order_.size()); }
  double cost() const override { return static_cast<double>(weights_.values.size()); }
  void apply(ConstView z, View values) const override;
  void apply_transposed(View values, View z) const override;
  /// The inverses of those two.
  void solve(ConstView values, View z) const;
  void solve_transposed(ConstView z, View values) const;

 private:
  void set_entries(Vector entries);
  Recursion recursion() const;

  std::vector<int> order_;
  SparseRows weights_;
  Vector conditional_sd_;
};

}  // namespace eigenbayes::detail
