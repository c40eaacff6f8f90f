#pragma once

#include "inference/lattice_table.hpp"
#include "inference/shape_fit.hpp"

namespace eigenbayes::detail {

/// A problem whose priors have unknown shapes, in coordinates (w, u) in which chains move freely.
///
/// With x = T w, a change of shape would move the field, which sharp data forbid. With x = w, the
/// mesh's finest detail would pin the shape. So, as in a Hierarchy, each of Laplace's directions
/// keeps its place by the share c that the data decide, and the rest follows the shape:
///
///     x = T w + F U' C (U w - U F^-1 T w),
///
/// where F is the fitted shape's T, U has the directions as its rows, and C = diag(c). Before that,
/// an unknown sigma stretches w about the mode by (sigma / fitted)^c. The priors' numbers are the
/// fitted ones plus a multiple of u. Phi includes the prior's density and the Jacobian.
class ShapedPotential final : public Potential {
 public:
  /// `laplace` is that of `fit`. Only `problem` must outlive it. Collective over the space group.
  ShapedPotential(const NumberedProblem& problem, const Vector& data, const ShapeFit& fit,
                  const Laplace& laplace);
  ShapedPotential(const ShapedPotential&) = delete;
  ShapedPotential& operator=(const ShapedPotential&) = delete;
  ~ShapedPotential() override = default;

  /// x and the numbers' own coordinates, valid until the next call of any member.
  std::span<const double> plain(std::span<const double> v);

  int dimension() const override { return problem_.dimension(); }
  double cost() const override { return cost_; }
  double evaluate(std::span<const double> v, std::span<double> gradient) override;
  /// That of the misfit for a fixed shape, and the fit's for the priors' numbers.
  void apply_hessian(std::span<const double> v, std::span<const double> direction,
                     std::span<double> result) override;
  bool has_exact_hessian() const override { return true; }

 private:
  struct State {
    Vector v;
    Vector plain;
    std::shared_ptr<const Reshaping> reshaping;
    Vector stretches;  ///< by sigma, along each direction
  };
  State state_at(std::span<const double> v) const;
  /// x for w, or without `is_affine` their changes.
  Vector field(const State& state, std::span<const double> w, bool is_affine) const;
  /// Turns a gradient by x into one by w.
  void pull_back(const State& state, std::span<double> gradient) const;
  /// What the change of coordinates adds to Phi. It also gives z = T^-1 x.
  double correction(const State& state, Vector& z) const;
  double log_determinant(std::span<const double> of_priors) const;
  bool is_regular() const;

  const NumberedProblem& problem_;
  NumberedPotential plain_;
  int inputs_;
  Range of_priors_;    ///< among the numbers
  Vector fitted_;      ///< the coordinates of all the numbers
  Matrix spread_;      ///< the priors' numbers are `fitted_` plus this times u
  Matrix directions_;  ///< U
  Matrix images_;      ///< U F'
  Matrix duals_;       ///< U F^-1
  Vector shares_;      ///< c
  Vector centre_;      ///< U times the mode
  std::optional<LatticeTable> log_determinants_;
  double cost_;
  State last_;       ///< for plain()
  State evaluated_;  ///< for apply_hessian()
};

}  // namespace eigenbayes::detail
