#include "physics/slow_modes.hpp"

#include <cmath>

#include "core/error.hpp"
#include "spectral/lanczos.hpp"

namespace eigenbayes::detail {
namespace {

/// More would need slices, or far more memory than the prior's own eigenbasis takes.
constexpr double most_modes = 128;
/// In solves, with a margin: the two factorisations and the start, and then each mode.
constexpr double cost_of_a_search = 600;
constexpr double cost_of_a_mode = 20;
/// The error that a rate may have, as a share of the mesh's fastest.
constexpr double rounding = 1e-13;
/// Of the tolerance, for the eigenvectors.
constexpr double residual_share = 0.1;

double fastest_rate(const HeatEquation& equation) {
  const Vector masses = equation.family.inverse_diagonal(equation.mass);
  const Vector stiffnesses = equation.family.inverse_diagonal(equation.stiffness);
  double fastest = 0;
  for (std::size_t i = 0; i < masses.size(); ++i) {
    if (stiffnesses[i] > 0) fastest = std::max(fastest, masses[i] / stiffnesses[i]);
  }
  return equation.space.comm().max(fastest);
}

}  // namespace

int affordable_slow_modes(double solves) {
  return static_cast<int>(
      std::clamp((solves - cost_of_a_search) / cost_of_a_mode, 0.0, most_modes));
}

std::optional<Eigenpairs> slow_modes(const HeatEquation& equation, TimeWindow window,
                                     double tolerance, double solves) {
  const SystemFamily& family = equation.family;
  const int affordable = affordable_slow_modes(solves);
  // In a solid, the factorisation that counts them is too dear for the small chance of few.
  if (affordable == 0 || family.kind() != SolverKind::direct || equation.space.mesh().dim() > 2 ||
      rounding * fastest_rate(equation) * window.last > tolerance)
    return std::nullopt;

  // By Sylvester's law, the inertia is the number of rates below the limit.
  const double limit = -std::log(tolerance) / window.first;
  const std::unique_ptr<Solver> solver = family.make_solver();
  if (!solver->factorise(combine(equation.stiffness, -limit, equation.mass))) return std::nullopt;
  const auto count = static_cast<int>(solver->negative_eigenvalues());
  if (count == 0 || count > affordable ||
      std::int64_t{2} * BlockLanczos::capacity_for(count) > family.unknowns())
    return std::nullopt;

  const Eigenproblem problem(equation.space, family, equation.stiffness, equation.mass,
                             limit / most_modes);
  try {
    return BlockLanczos(problem, *solver, count)
        .solve({-problem.unit, limit, 0, count}, residual_share * tolerance);
  } catch (const ComputeError&) {  // Stepping needs no indefinite matrix, and still works.
    return std::nullopt;
  }
}

}  // namespace eigenbayes::detail
