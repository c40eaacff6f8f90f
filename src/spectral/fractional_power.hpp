#pragma once

#include <cmath>
#include <map>

#include "core/random.hpp"
#include "evolution/time_stepper.hpp"
#include "spectral/eigenbasis.hpp"

namespace eigenbayes::detail {

/// Negative powers of A = -Laplacian + shift on a mesh, applied by solves, without the lowest
/// modes.
///
/// With (lambda, e) the eigenpairs of A beyond those modes, and `unit` the least such lambda, a
/// power p takes a load b to the sum of (lambda / unit)^-p e (e . b). A whole power is that many
/// solves. The rest, lambda^-beta, is a sum of a few terms w / (lambda + pole), each one
/// factorisation, that is fitted to a relative error of about 1e-3 over the eigenvalues that the
/// mesh resolves.
///
/// Blocks are a multiple of `lanes` wide and the same on every group. The groups share out their
/// columns, so all calls are collective over the ensemble and the space group.
class FractionalPower {
 public:
  /// The first `modes` columns of `lowest` are left out. It may be null, and must otherwise outlive
  /// this object, as must `space` and `family`.
  FractionalPower(const Space& space, const SystemFamily& family, double shift, double unit,
                  Comm ensemble, const Eigenbasis* lowest = nullptr, int modes = 0);

  /// About how many it holds for a prior of this smoothness, whose draws take half that power.
  static int factorisations(double alpha) {
    constexpr int usual_poles = 4;
    return 2 + (std::fmod(alpha, 2) == 0 ? 0 : usual_poles);
  }

  /// The functions to which this power takes the loads.
  Matrix apply(double power, Matrix loads);
  /// The time from which on the heat kernel at a point of this cell is resolved, in the integral
  /// for this power. It is `longest` over a power of four, so that few factorisations serve all
  /// cells.
  double resolved_time(int cell, double power, double longest) const;
  /// The part of apply() that belongs to the times after this one: its modes times Q(power, time
  /// lambda), the upper incomplete gamma function.
  Matrix apply_after(double power, double time, const Matrix& loads);
  /// The loads that take a function's values at this rank's sites, in these of `count` columns.
  Matrix point_loads(std::span<const Site> sites, std::span<const int> columns, int count) const;

  /// The loads of white noise, a column for each of the draws from `first` on. They do not depend
  /// on the partition.
  Matrix white_noise(std::uint64_t seed, Purpose purpose, int first, int count) const;
  /// The products of the loads with the modes that are left out, a row for each mode.
  Matrix along_lowest(const Matrix& loads) const;
  /// The functions with such columns of coefficients.
  Matrix from_lowest(const Matrix& coefficients) const;
  Matrix without_lowest(Matrix loads) const;

 private:
  Matrix times_mass(const Matrix& functions) const;
  Matrix by_groups(const Matrix& block, const std::function<void(Matrix&)>& transform) const;
  void solve(double pole, Matrix& block);
  Vector fit_weights(double beta) const;

  const Space& space_;
  const SystemFamily& family_;
  Comm ensemble_;
  const Eigenbasis* lowest_;
  int modes_;
  Vector mass_;
  Vector operator_;  ///< the entries of A / unit
  double unit_;
  double highest_;
  /// How much more one solve multiplies the first mode than those that are kept.
  double growth_ = 1;
  Vector poles_;  ///< over `unit`
  std::map<double, std::unique_ptr<Solver>> solvers_;
  std::optional<TimeStepper> stepper_;  ///< of the last filter
  double stepper_time_ = 0;
};

/// The length of a cell's side, or for a simplex that of a cube with as many nodes as densely.
double cell_width(const DistributedMesh& mesh, int cell);

}  // namespace eigenbayes::detail
