#include "evolution/pencil.hpp"

#include "linalg/dense.hpp"
#include "linalg/floating_solver.hpp"

namespace eigenbayes::detail {
namespace {

void add(double factor, const Matrix& block, Matrix& sum) {
  add_scaled(factor, block.values(), sum.values());
}

}  // namespace

void Pencil::set(Vector mass, Vector stiffness, Vector losses) {
  solvers_.clear();
  mass_ = std::move(mass);
  stiffness_ = std::move(stiffness);
  losses_ = std::move(losses);
}

bool Pencil::prepare(const RationalRule& rule) {
  Vector poles = rule.terms() > 0 ? rule.poles() : Vector();
  if (rule.terms() > 0 || rule.lags().starts_steady) poles.push_back(rule.lags().shift);
  for (const double pole : poles) {
    if (solvers_.contains(pole)) continue;
    std::unique_ptr<Solver> solver = make_floating_solver(
        family_,
        pole == 0 ? losses_
                  : combine(losses_, pole, family_.multiply(mass_, Vector(losses_.size(), 1.0))));
    if (!solver->factorise(pole == 0 ? stiffness_ : combine(stiffness_, pole, mass_)) ||
        solver->negative_eigenvalues() > 0)
      return false;
    solvers_[pole] = std::move(solver);
  }
  return true;
}

Matrix Pencil::times(const Vector& entries, const Matrix& block) const {
  Matrix result(block.rows(), block.cols());
  family_.multiply(entries, block, result);
  return result;
}

void Pencil::subtract_shifted(double pole, const Matrix& block, Matrix& from) const {
  add(-1, times(stiffness_, block), from);
  if (pole != 0) add(-pole, times(mass_, block), from);
}

Matrix Pencil::settle(const RationalRule& rule, const Loads& loads, int width, const Visit& visit,
                      const Hooks& hooks) {
  Matrix state(family_.layout().local(), width);
  const double shift = rule.lags().shift;
  const bool is_forced = loads.force.cols() > 0 || loads.lift.cols() > 0 || hooks.perturb;
  if (is_forced && solvers_.contains(shift)) {
    add(1, loads.force, state);
    if (loads.lift.cols() > 0) subtract_shifted(shift, loads.lift, state);
    if (hooks.perturb) hooks.perturb(0, state);
    solvers_.at(shift)->solve(state);
    add(1, loads.lift, state);
  }
  if (hooks.solved) hooks.solved(0, state);
  visit(0, state);
  if (rule.terms() > 0 && is_forced) state = times(mass_, state);
  add(1, loads.start, state);
  return state;
}

void Pencil::for_each_term(const RationalRule& rule, Matrix load, const Visit& visit,
                           const Hooks& hooks) {
  Matrix term(load.rows(), load.cols());
  for (int k = 1; k <= rule.terms(); ++k) {
    const auto [pole, scale, gap, weight] = rule.steps()[k - 1];
    if (k > 1) family_.multiply(mass_, term, load);
    if (hooks.perturb) hooks.perturb(k, load);
    solvers_.at(pole)->solve(load);
    if (hooks.solved) hooks.solved(k, load);
    blend(scale, term, k == 1 ? scale : -scale * gap, load, 0, load);
    visit(k, term);
  }
}

Matrix Pencil::sum_terms(const RationalRule& rule, int width, const Add& add_weights,
                         const Visit& solved) {
  Matrix adjoint(family_.layout().local(), width);
  Matrix on_term = adjoint;
  Matrix load = adjoint;
  for (int k = rule.terms(); k >= 1; --k) {
    const auto [pole, scale, gap, weight] = rule.steps()[k - 1];
    kernels().sparse_product(family_.pattern().with(mass_), adjoint.data(), load.data(), width);
    add_weights(k, load);
    family_.layout().sum_shared(load);
    blend(scale, on_term, scale, load, 0, load);
    blend(0, adjoint, k == 1 ? 1 : -gap, on_term, 0, on_term);
    solvers_.at(pole)->solve(adjoint);
    if (solved) solved(k, adjoint);
  }
  return adjoint;
}

Loads Pencil::settle_transposed(const RationalRule& rule, Matrix on_load, const Add& add_weights,
                                const Visit& solved) {
  const double shift = rule.lags().shift;
  Matrix on_state(on_load.rows(), on_load.cols());
  if (!solvers_.contains(shift)) return {on_state, on_state, std::move(on_load)};
  add_weights(0, on_state);
  family_.layout().sum_shared(on_state);
  if (rule.terms() > 0) add(1, times(mass_, on_load), on_state);
  Matrix adjoint = on_state;
  solvers_.at(shift)->solve(adjoint);
  if (solved) solved(0, adjoint);
  subtract_shifted(shift, adjoint, on_state);
  return {std::move(adjoint), std::move(on_state), std::move(on_load)};
}

Matrix Pencil::euler_step(double pole, Loads& loads, int width) {
  Matrix state(family_.layout().local(), width);
  add(1, loads.force, state);
  add(pole, loads.start, state);
  if (loads.lift.cols() > 0) subtract_shifted(pole, loads.lift, state);
  solvers_.at(pole)->solve(state);
  add(1, loads.lift, state);
  if (pole != 0) loads.start = times(mass_, state);
  return state;
}

}  // namespace eigenbayes::detail
