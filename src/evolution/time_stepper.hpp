#pragma once

#include <array>
#include <functional>

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// Backward-Euler steps of one size for M du/dt + K u = 0, with one factorisation, on blocks.
/// With S = (M + step K)^-1 it forms the terms T_k(2 S M - 1) S b that StepPolynomial combines.
/// All calls are collective over the space group.
class TimeStepper {
 public:
  /// `family` and `mass` must outlive the stepper. `losses` is K times a vector of ones, as it
  /// would be without rounding. With it, a piece of the mesh that has no fixed node keeps its heat
  /// over a step of any length.
  TimeStepper(const SystemFamily& family, const Vector& mass, const Vector& stiffness, double step,
              const Vector* losses = nullptr);

  /// Lets an iterative solver loosen the later solves, as far as this relative error allows in the
  /// sums whose coefficients are the rows. It holds for the next call of the three below.
  void allow_error(ConstView coefficients, double tolerance);

  /// Calls `visit` with each term. `load` is M times the initial state, or a forcing.
  void for_each_term(ConstView load, int terms,
                     const std::function<void(int k, const Matrix& term)>& visit);
  /// The sum of the terms with these coefficients.
  Matrix combine_terms(ConstView load, std::span<const double> coefficients);
  /// The transpose of for_each_term(): the sum over k of term k of the load that `add_load` adds
  /// to the block it is given, this rank's share only. It takes as many solves (Clenshaw).
  Matrix sum_terms(int width, int terms, const std::function<void(int k, View load)>& add_load);

 private:
  void resize(int width);
  void solve(std::span<const double> tolerances, int term, View block);

  const SystemFamily& family_;
  const Vector& mass_;
  std::unique_ptr<Solver> solver_;
  std::array<Matrix, 3> terms_;
  Vector tolerances_;
};

}  // namespace eigenbayes::detail
