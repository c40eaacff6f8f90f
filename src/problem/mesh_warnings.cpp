#include "problem/mesh_warnings.hpp"

#include <fmt/format.h>

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// An estimate this close to its target is not worth a word.
constexpr double rounding_of_estimates = 1.02;

/// The finest detail that readings see tells them little, so only a clear miss moves the answer.
constexpr double detail_margin = 2;

/// Advice for a mesh whose cells are too large by this factor.
std::string remedy(const Domain& domain, double factor) {
  return fmt::format("Cells about {:.2g} times smaller would do. {}", std::max(factor, 1.1),
                     domain.mesh_is_free()
                         ? "Automatic refinement stopped at its limit; set mesh.size to go further."
                         : "Leave out mesh.size, mesh.cells and mesh.degree to have them chosen.");
}

}  // namespace

void warn_of_basis(const Series& series, const Level& level, const Domain& domain, Log& log) {
  if (const double excess = series.eigenvalue_error / domain.eigenvalue_tolerance();
      excess > rounding_of_estimates) {
    log.warn(fmt::format(
        "The mesh is too coarse for {} modes: the eigenvalues' relative error is about {:.1e}, "
        "{:.3g} times the tolerance. {}",
        series.modes, series.eigenvalue_error, excess,
        remedy(domain, std::pow(excess, 0.5 / level.space.degree()))));
  }
  if (level.solver() == SolverKind::multigrid)
    log.warn(
        "Multigrid gives no inertia count, so it is not proved that no eigenvalue was missed.");
}

void warn_of_detail(double oversize, const Domain& domain, Log& log) {
  if (oversize <= detail_margin) return;
  log.warn(fmt::format(
      "The mesh is too coarse for the prior: the readings or the functionals see detail of it that "
      "the mesh cannot hold, so the error bars may be too narrow. {}",
      remedy(domain, oversize)));
}

void warn_of_readings(const PredictionError& error, const Level& level, const Domain& domain,
                      Log& log) {
  if (const double excess = error.value / error.allowed; excess > error.margin) {
    log.warn(fmt::format(
        "The mesh is too coarse for these readings: their discretisation error is about {:.2g} "
        "times the noise, {:.3g} times what would be negligible. {}",
        error.value, excess, remedy(domain, std::pow(excess, 1.0 / (level.space.degree() + 1)))));
  }
}

}  // namespace eigenbayes::detail
