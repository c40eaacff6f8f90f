#include "problem/mesh_warnings.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// An estimate this close to its target is not worth a word.
constexpr double rounding_of_estimates = 1.02;

/// The finest detail that readings see tells them little, so only a clear miss moves the answer.
constexpr double detail_margin = 2;

/// An error in the readings spoils an inference beyond this many sigmas. Where there is no known
/// noise to go by, it does so beyond this share of the signal.
constexpr double spoiling_sigmas = 5;
constexpr double spoiling_share = 0.03;
/// One more degree removes only about a tenth of the error at a jump inside a cell.
constexpr double understatement_at_jumps = 10;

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
}

void warn_of_detail(double oversize, const Domain& domain, Log& log) {
  if (oversize <= detail_margin) return;
  log.warn(fmt::format(
      "The mesh is too coarse for the prior: the readings or the functionals see detail of it that "
      "the mesh cannot hold, so the error bars may be too narrow. {}",
      remedy(domain, oversize)));
}

void judge_readings(const PredictionError& error, const ReadingsUse& use, const Level& level,
                    const Domain& domain, Log& log) {
  if (use.is_simulation)
    log.say(fmt::format("mesh: error about {:.1e} of the signal", error.share_of_signal));
  const double excess = error.value / error.allowed;
  if (!(excess > error.margin)) return;
  const bool is_in_noise = error.is_in_noise && use.knows_noise;
  const std::string size = is_in_noise
                               ? fmt::format("{:.2g} times the noise", error.value)
                               : fmt::format("{:.2g}% of the signal", 100 * error.share_of_signal);
  const double factor = std::pow(excess, 1.0 / (level.space.degree() + 1));

  const bool is_blurred = !use.blurred_material.empty();
  const double hidden = is_blurred ? understatement_at_jumps : 1;
  const bool spoils = use.knows_noise && !use.is_simulation
                          ? hidden * error.value > spoiling_sigmas
                          : hidden * error.share_of_signal > spoiling_share &&
                                (!is_in_noise || hidden * error.value > 1);
  if (spoils && domain.mesh_is_free() && !use.is_resumed) {
    if (is_blurred) {
      refuse(
          "{} changes sharply inside cells, and automatic refinement stopped at its limit with an "
          "error in the readings of at least {}, and likely many times that. Draw its parts as "
          "regions of the mesh, or write its jumps as conditions on the coordinates, such as "
          "abs(x - 0.3) < 0.01.",
          use.blurred_material, size);
    }
    refuse(
        "Automatic refinement stopped at its limit with an error in the readings of about {}, so "
        "the answer would be wrong. Set mesh.size and mesh.degree to go further: cells about "
        "{:.2g} times smaller would do. Or smooth the jumps and narrow features that lie next to "
        "the sensors.",
        size, factor);
  }
  log.warn(fmt::format(
      "The mesh is too coarse for these readings: their discretisation error is about {}, {:.3g} "
      "times what would be negligible. {}",
      size, excess, remedy(domain, factor)));
}

}  // namespace eigenbayes::detail
