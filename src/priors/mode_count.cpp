#include "priors/mode_count.hpp"

#include <fmt/format.h>

#include <cmath>

namespace eigenbayes::detail {
namespace {

constexpr int modes_without_data = 100;
/// By dimension. More would take minutes, which the user should ask for.
constexpr std::array most_modes_unasked{1000, 1000, 300};
/// Where every step of a chain pays for each mode, the limit is this many times lower.
constexpr int nonlinear_discount = 5;
/// A mode counts as informed while its squared signal-to-noise ratio is at least this.
constexpr double least_information = 0.01;

/// How many modes the readings inform, by Weyl's law, up to `most`.
int informed_modes(const SeriesOptions& options, std::optional<double> sd,
                   const DataOutlook& outlook, double diffusivity, int most) {
  const WeylLaw& weyl = outlook.weyl;
  Vector eigenvalues;
  for (int j = 1; j <= most; ++j) eigenvalues.push_back(std::pow(weyl.wavenumber(j), 2));
  const SeriesWeights weights(options, sd, eigenvalues, most, weyl.measure);
  for (int j = 0; j < most; ++j) {
    // A normalised eigenfunction's mean square is 1 / measure.
    double information = 0;
    for (const auto [time, precision] : outlook.batches) {
      information +=
          precision * std::exp(-2 * diffusivity * weyl.eigenvalue(j) * time) / weyl.measure;
    }
    if (weights.values[j] * weights.values[j] * information < least_information) return j;
  }
  return most;
}

}  // namespace

int default_mode_count(const SeriesOptions& options, std::optional<double> sd,
                       const DataOutlook& outlook, Log& log) {
  if (outlook.observations == 0) return modes_without_data;
  const int dim = outlook.weyl.dim;
  const int most = most_modes_unasked[dim - 1];
  const double by_rate =
      std::ceil(std::pow(outlook.observations, dim / (2 * options.alpha + dim)) - 1e-9);
  const std::optional<double> diffusivity = outlook.diffusivity();
  const int informed = diffusivity ? informed_modes(options, sd, outlook, *diffusivity, most + 1)
                                   : std::min(2 * outlook.observations, most / nonlinear_discount);
  const double wanted = std::max<double>(by_rate, informed);
  if (wanted > most) {
    log.warn(fmt::format(
        "The data call for more than the {} modes that are chosen unasked. Set prior.modes higher "
        "to resolve finer detail.",
        most));
  }
  return static_cast<int>(std::min<double>(wanted, most));
}

}  // namespace eigenbayes::detail
