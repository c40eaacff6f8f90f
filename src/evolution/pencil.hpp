#pragma once

#include <map>

#include "evolution/rational_rule.hpp"
#include "linalg/dense.hpp"
#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// What drives a state, for a block of columns. An empty member is zero.
struct Loads {
  Matrix force;  ///< f
  Matrix lift;   ///< the values at the fixed nodes
  Matrix start;  ///< M times the initial state

  static constexpr std::array members{&Loads::force, &Loads::lift, &Loads::start};
};

/// The matrices of M du/dt + K u = f, and the terms that a RationalRule combines.
///
/// Term 0 is the state U that solves (K + shift M) U = f with the fixed values. The later ones are
/// b_k(M^-1 K) of U plus the initial state. Blocks are complete on the ghosts, and all calls are
/// collective over the space group.
class Pencil {
 public:
  /// `family` must outlive it.
  explicit Pencil(const SystemFamily& family) : family_(family) {}

  /// `losses` is K times a vector of ones, as it would be without rounding. A steady state needs no
  /// mass. K is symmetric unless there is a flow.
  void set(Vector mass, Vector stiffness, Vector losses, bool has_flow = false);
  /// For a K with the same losses.
  void set_stiffness(Vector stiffness);
  const Layout& layout() const { return family_.layout(); }
  const Vector& mass() const { return mass_; }
  /// Factorises what the rule needs. False if a matrix is singular, or is symmetric and not
  /// positive definite.
  [[nodiscard]] bool prepare(const RationalRule& rule);

  bool is_prepared(const RationalRule& rule) const { return has(rule.poles().back()); }

  using Visit = std::function<void(int k, const Matrix& block)>;
  using Add = std::function<void(int k, Matrix& load)>;
  /// For derivatives by K: `solved` sees the solution of each solve, and `perturb` may add to its
  /// right-hand side.
  struct Hooks {
    Visit solved;
    Add perturb;
  };

  /// Visits term 0, and returns the load from which the others follow.
  Matrix settle(const RationalRule& rule, const Loads& loads, int width, const Visit& visit,
                const Hooks& hooks = {}, Op op = Op::plain);
  /// Each term is a matrix times the load, and `op` may ask for those matrices' transposes.
  void for_each_term(const RationalRule& rule, Matrix load, const Visit& visit,
                     const Hooks& hooks = {}, Op op = Op::plain);

  // Their transposes. `add` adds this rank's share of the weights on term k, and `solved` sees the
  // adjoint of each solve.
  Matrix sum_terms(const RationalRule& rule, int width, const Add& add, const Visit& solved = {});
  Loads settle_transposed(const RationalRule& rule, Matrix on_load, const Add& add,
                          const Visit& solved = {});

  /// A backward Euler step of 1 / pole under constant loads, from the state whose product with M is
  /// `loads.start`, which it updates.
  Matrix euler_step(double pole, Loads& loads, int width);

  Matrix times(const Vector& entries, const Matrix& block) const;
  /// from -= (K + pole M) block
  void subtract_shifted(double pole, const Matrix& block, Matrix& from, Op op = Op::plain) const;

 private:
  void solve(double pole, Matrix& block, Op op) const;

  const SystemFamily& family_;
  Vector mass_, stiffness_, losses_;
  bool has_flow_ = false;
  struct Factor {
    std::unique_ptr<Solver> solver;
    bool is_current = false;
  };
  std::map<double, Factor> factors_;  ///< by pole
  bool has(double pole) const { return factors_.contains(pole) && factors_.at(pole).is_current; }
};

}  // namespace eigenbayes::detail
