#include "evolution/time_stepper.hpp"

#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"
#include "linalg/floating_solver.hpp"

namespace eigenbayes::detail {

TimeStepper::TimeStepper(const SystemFamily& family, const Vector& mass, const Vector& stiffness,
                         double step, const Vector* losses)
    : family_(family),
      mass_(mass),
      solver_(losses == nullptr
                  ? family.make_solver()
                  : make_floating_solver(
                        family, combine(family.multiply(mass, Vector(losses->size(), 1.0)), step,
                                        *losses))) {
  if (!solver_->factorise(combine(mass, step, stiffness))) {
    fail(
        "the time-stepping matrix for a step of {:.3g} is singular. Check the sizes of "
        "model.conductivity, model.capacity and the times.",
        step);
  }
}

void TimeStepper::resize(int width) {
  if (terms_[0].cols() != width) terms_.fill(Matrix(family_.layout().local(), width));
}

// An error in solve k enters term j times 4 U_(j - k), a polynomial of size at most j - k + 1.
void TimeStepper::allow_error(ConstView coefficients, double tolerance) {
  if (family_.kind() == SolverKind::direct) return;
  constexpr double loosest = 0.01;
  tolerances_.assign(coefficients.cols, loosest);
  for (int i = 0; i < coefficients.rows; ++i) {
    double size = 0;
    for (const double value : coefficients.row(i)) size += std::abs(value);
    double tail = 0;
    double effect = 0;
    for (int k = coefficients.cols - 1; k >= 0; --k) {
      effect += 4 * (tail += std::abs(coefficients(i, k)));
      tolerances_[k] = std::fmin(tolerances_[k], tolerance * size / effect);
    }
  }
  // Each rank has the times of its own readings.
  for (double& value : tolerances_) value = family_.layout().comm().min(value);
}

void TimeStepper::solve(std::span<const double> tolerances, int term, View block) {
  solver_->set_tolerance(tolerances.empty() ? 0 : tolerances[term]);
  solver_->solve(block);
}

void TimeStepper::for_each_term(ConstView load, int terms,
                                const std::function<void(int, const Matrix&)>& visit) {
  resize(load.cols);
  const Vector tolerances = std::exchange(tolerances_, {});
  auto& [previous, current, next] = terms_;
  copy(load, current);
  solve(tolerances, 0, current);
  visit(0, current);
  for (int k = 1; k < terms; ++k) {
    family_.multiply(mass_, current, next);
    solve(tolerances, k, next);
    // T_1 = x T_0 and T_(k+1) = 2 x T_k - T_(k-1), with x = 2 S M - 1.
    k == 1 ? blend(2, next, -1, current, 0, current) : blend(4, next, -2, current, -1, previous);
    std::swap(previous, current);
    std::swap(current, next);
    visit(k, current);
  }
}

Matrix TimeStepper::combine_terms(ConstView load, std::span<const double> coefficients) {
  Matrix sum(load.rows, load.cols);
  for_each_term(load, static_cast<int>(coefficients.size()), [&](int k, const Matrix& term) {
    add_scaled(coefficients[k], term.values(), sum.values());
  });
  return sum;
}

Matrix TimeStepper::sum_terms(int width, int terms,
                              const std::function<void(int, View)>& add_load) {
  resize(width);
  const Vector tolerances = std::exchange(tolerances_, {});
  auto& [previous, current, next] = terms_;
  previous.set_zero();
  current.set_zero();
  for (int k = terms - 1; k >= 0; --k) {
    // b_k = S load_k + 2 x b_(k+1) - b_(k+2), with x in place of 2 x for the last.
    const double factor = k == 0 ? 1 : 2;
    family_.pattern().multiply(mass_, current, next);
    blend(2 * factor, next, 0, current, 0, current);
    add_load(k, next);
    family_.layout().sum_shared(next);
    solve(tolerances, k, next);
    blend(1, next, -factor, current, -1, previous);
    std::swap(previous, current);
    std::swap(current, next);
  }
  return current;
}

}  // namespace eigenbayes::detail
