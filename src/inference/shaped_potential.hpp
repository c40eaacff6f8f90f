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
/// where F is the fitted shape's T, U has the directions as its rows, and C = diag(c). The shares
/// change with the shape, as the prior of their directions does. Before all that, an unknown sigma
/// moves w as it would move the mean and the sds of Laplace's Gaussian. The numbers of the priors
/// and of the noise are the fitted ones plus a multiple of u. Phi includes the prior's density and
/// the Jacobian.
class ShapedPotential final : public Potential {
 public:
  /// `laplace` is that of `fit`. Only `problem` must outlive it. Collective over the space group.
  ShapedPotential(const NumberedProblem& problem, const Vector& data, const ShapeFit& fit,
                  const Laplace& laplace);
  ShapedPotential(const ShapedPotential&) = delete;
  ShapedPotential& operator=(const ShapedPotential&) = delete;
  ~ShapedPotential() override = default;

  /// x and the numbers' own coordinates, valid until the next call.
  std::span<const double> plain(std::span<const double> v);

  int dimension() const override { return problem_.dimension(); }
  double cost() const override { return cost_; }
  double evaluate(std::span<const double> v, std::span<double> gradient) override;
  /// For a search for modes: Phi at u = 0, and the fit's Gaussian for u. Far from there the
  /// coordinates suit nothing, and descents would stall. It must not outlive this.
  std::unique_ptr<Potential> guide();

 private:
  class Guide;
  struct State {
    Vector plain;
    Vector z;  ///< T^-1 x
    std::shared_ptr<const Reshaping> reshaping;
    Vector shares;
    Vector stretches;       ///< by sigma, along each direction
    double correction = 0;  ///< what the change of coordinates adds to Phi
  };
  State state_at(std::span<const double> v) const;
  /// Lets sigma move w, and its components `along` the directions.
  void follow_sigma(double sigma, Vector& w, Vector& along, State& state) const;
  /// Turns a gradient by x into one by w.
  void pull_back(const State& state, std::span<double> gradient) const;
  /// From the logarithms of the factors on the directions' prior sds.
  Vector shares_for(std::span<const double> log_factors) const;
  /// Those logarithms for the coordinates of the priors' numbers, and then that of the Jacobian.
  Vector tabulate(std::span<const double> of_priors) const;
  bool is_regular() const;

  const NumberedProblem& problem_;
  NumberedPotential plain_;
  int inputs_;
  int first_;                                   ///< of u, in v
  Vector fitted_;                               ///< the numbers' own coordinates at u = 0
  Matrix spread_;                               ///< their change for u
  std::shared_ptr<const Reshaping> reshaping_;  ///< F
  Matrix directions_;                           ///< U
  Matrix images_;                               ///< U F'
  Matrix duals_;                                ///< U F^-1
  Vector curvatures_;
  double centring_ = 1;  ///< a factor on all the shares
  Vector centre_;        ///< U times the mode
  std::optional<LatticeTable> table_;
  double cost_;
  Vector last_v_, last_plain_;  ///< for plain()
};

}  // namespace eigenbayes::detail
