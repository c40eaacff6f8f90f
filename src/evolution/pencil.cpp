#include "evolution/pencil.hpp"

#include "linalg/dense.hpp"
#include "linalg/floating_solver.hpp"

namespace eigenbayes::detail {
namespace {

void add(double factor, const Matrix& block, Matrix& sum) {
  add_scaled(factor, block.values(), sum.values());
}

}  // namespace

void Pencil::set(Vector mass, Vector stiffness, Vector losses, bool has_flow) {
  factors_.clear();
  mass_ = std::move(mass);
  stiffness_ = std::move(stiffness);
  losses_ = std::move(losses);
  has_flow_ = has_flow;
}

// The solvers that served the last K keep their memory for this one.
void Pencil::set_stiffness(Vector stiffness) {
  stiffness_ = std::move(stiffness);
  std::erase_if(factors_, [](const auto& entry) { return !entry.second.is_current; });
  for (auto& [pole, factor] : factors_) factor.is_current = false;
}

bool Pencil::prepare(const RationalRule& rule) {
  Vector poles = rule.terms() > 0 ? rule.poles() : Vector();
  if (rule.terms() > 0 || rule.lags().starts_steady) poles.push_back(rule.lags().shift);
  for (const double pole : poles) {
    auto& [solver, is_current] = factors_[pole];
    if (is_current) continue;
    if (!solver && has_flow_) solver = family_.make_lu_solver();
    if (!solver) {
      solver = make_floating_solver(
          family_,
          pole == 0 ? losses_
                    : combine(losses_, pole, family_.multiply(mass_, Vector(losses_.size(), 1.0))));
    }
    is_current = (pole == 0 ? solver->factorise(stiffness_)
                            : solver->factorise(combine(stiffness_, pole, mass_))) &&
                 solver->negative_eigenvalues() == 0;
    if (!is_current) return false;
  }
  return true;
}

void Pencil::solve(double pole, Matrix& block, Op op) const {
  Solver& solver = *factors_.at(pole).solver;
  op == Op::plain ? solver.solve(block) : solver.solve_transposed(block);
}

Matrix Pencil::times(const Vector& entries, const Matrix& block) const {
  Matrix result(block.rows(), block.cols());
  family_.multiply(entries, block, result);
  return result;
}

void Pencil::subtract_shifted(double pole, const Matrix& block, Matrix& from, Op op) const {
  add(-1,
      has_flow_ && op == Op::transposed
          ? times(transposed_entries(family_.pattern(), stiffness_), block)
          : times(stiffness_, block),
      from);
  if (pole != 0) add(-pole, times(mass_, block), from);
}

Matrix Pencil::settle(const RationalRule& rule, const Loads& loads, int width, const Visit& visit,
                      const Hooks& hooks, Op op) {
  Matrix state(family_.layout().local(), width);
  const double shift = rule.lags().shift;
  const bool is_forced = loads.force.cols() > 0 || loads.lift.cols() > 0 || hooks.perturb;
  if (is_forced && has(shift)) {
    add(1, loads.force, state);
    if (loads.lift.cols() > 0) subtract_shifted(shift, loads.lift, state, op);
    if (hooks.perturb) hooks.perturb(0, state);
    solve(shift, state, op);
    add(1, loads.lift, state);
  }
  if (hooks.solved) hooks.solved(0, state);
  visit(0, state);
  if (rule.terms() > 0 && is_forced) state = times(mass_, state);
  add(1, loads.start, state);
  return state;
}

void Pencil::for_each_term(const RationalRule& rule, Matrix load, const Visit& visit,
                           const Hooks& hooks, Op op) {
  if (rule.terms() == 0) return;
  Matrix term(load.rows(), load.cols());
  Matrix earlier = term;
  for (int k = 1; k <= rule.terms(); ++k) {
    const RationalRule::Step& step = rule.steps()[k - 1];
    if (k > 1) family_.multiply(mass_, term, load);
    if (hooks.perturb) hooks.perturb(k, load);
    solve(step.pole, load, op);
    if (hooks.solved) hooks.solved(k, load);
    blend(step.of_earlier, earlier, step.of_last, term, step.of_solve, load);
    std::swap(earlier, term);
    visit(k, term);
  }
}

Matrix Pencil::sum_terms(const RationalRule& rule, int width, const Add& add_weights,
                         const Visit& solved) {
  Matrix adjoint(family_.layout().local(), width);
  if (rule.terms() == 0) return adjoint;
  Matrix on_term = adjoint;
  Matrix on_later = adjoint;
  Matrix load = adjoint;
  const auto step = [&](int k) {
    return k <= rule.terms() ? rule.steps()[k - 1] : RationalRule::Step{};
  };
  for (int k = rule.terms(); k >= 1; --k) {
    family_.pattern().multiply(mass_, adjoint, load);
    add_weights(k, load);
    family_.layout().sum_shared(load);
    blend(step(k + 2).of_earlier, on_later, step(k + 1).of_last, on_term, 1, load);
    std::swap(on_later, on_term);
    blend(0, adjoint, step(k).of_solve, on_term, 0, on_term);
    solve(step(k).pole, adjoint, Op::transposed);
    if (solved) solved(k, adjoint);
  }
  return adjoint;
}

Loads Pencil::settle_transposed(const RationalRule& rule, Matrix on_load, const Add& add_weights,
                                const Visit& solved) {
  const double shift = rule.lags().shift;
  Matrix on_state(on_load.rows(), on_load.cols());
  if (!has(shift)) return {on_state, on_state, std::move(on_load)};
  add_weights(0, on_state);
  family_.layout().sum_shared(on_state);
  if (rule.terms() > 0) add(1, times(mass_, on_load), on_state);
  Matrix adjoint = on_state;
  solve(shift, adjoint, Op::transposed);
  if (solved) solved(0, adjoint);
  subtract_shifted(shift, adjoint, on_state, Op::transposed);
  return {std::move(adjoint), std::move(on_state), std::move(on_load)};
}

Matrix Pencil::euler_step(double pole, Loads& loads, int width) {
  Matrix state(family_.layout().local(), width);
  add(1, loads.force, state);
  add(pole, loads.start, state);
  if (loads.lift.cols() > 0) subtract_shifted(pole, loads.lift, state);
  solve(pole, state, Op::plain);
  add(1, loads.lift, state);
  if (pole != 0) loads.start = times(mass_, state);
  return state;
}

}  // namespace eigenbayes::detail
