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

/// In a solid the last modes of a whole series decide the mesh, and the tail is the cheaper place
/// for those below this.
constexpr double least_computed_information = 0.1;
/// The same holds for a nonlinear model, which pays for its mesh at every step. By dimension:
constexpr std::array most_computed_if_nonlinear{200, 60, 60};
/// By dimension: the fewest modes that give the tail's pointwise variance to a percent or two, and
/// the most that are cheaper than the same directions from the tail.
constexpr std::array least_computed{24, 40, 48};
constexpr std::array most_computed{4000, 4000, 1000};
constexpr int modes_beside_points = 200;
/// Beyond this many modes for each sensor, the data see a small part of each.
constexpr int modes_per_sensor = 2;

/// How many modes the readings inform, by Weyl's law, up to `most`.
int informed_modes(const SeriesOptions& options, std::optional<double> sd,
                   const DataOutlook& outlook, double diffusivity, int most, bool is_whole) {
  const WeylLaw& weyl = outlook.weyl;
  const SeriesWeights weights = weights_by_weyl(options, sd, weyl, most, is_whole);
  const double least = is_whole && weyl.dim == 3 ? least_computed_information : least_information;
  for (int j = 0; j < most; ++j) {
    // A normalised eigenfunction's mean square is 1 / measure.
    double information = 0;
    for (const auto [time, precision] : outlook.batches) {
      information +=
          precision * std::exp(-2 * diffusivity * weyl.eigenvalue(j) * time) / weyl.measure;
    }
    if (weights.values[j] * weights.values[j] * information < least) return j;
  }
  return most;
}

int nonlinear_modes(const DataOutlook& outlook) {
  return std::min(modes_per_sensor * outlook.observations,
                  most_modes_unasked[outlook.weyl.dim - 1] / nonlinear_discount);
}

}  // namespace

SeriesWeights weights_by_weyl(const SeriesOptions& options, std::optional<double> sd,
                              const WeylLaw& weyl, int modes, bool is_whole) {
  Vector eigenvalues;
  for (int j = 1; j <= modes; ++j) eigenvalues.push_back(std::pow(weyl.wavenumber(j), 2));
  const double tail = is_whole ? modes / (2 * options.alpha / weyl.dim - 1) : 0;
  return {options, sd, eigenvalues, modes, weyl.measure, tail};
}

int default_mode_count(const SeriesOptions& options, std::optional<double> sd,
                       const DataOutlook& outlook, Log& log) {
  if (outlook.observations == 0) return modes_without_data;
  const int dim = outlook.weyl.dim;
  const int most = most_modes_unasked[dim - 1];
  const double by_rate =
      std::ceil(std::pow(outlook.observations, dim / (2 * options.alpha + dim)) - 1e-9);
  const std::optional<double> diffusivity = outlook.diffusivity();
  const int informed = diffusivity
                           ? informed_modes(options, sd, outlook, *diffusivity, most + 1, false)
                           : nonlinear_modes(outlook);
  const double wanted = std::max<double>(by_rate, informed);
  if (wanted > most) {
    log.warn(fmt::format(
        "The data call for more than the {} modes at which a series this rough is cut unasked. Set "
        "prior.modes, or raise prior.alpha above {} to have the whole series.",
        most, dim / 2.0));
  }
  return static_cast<int>(std::min<double>(wanted, most));
}

int computed_mode_count(const SeriesOptions& options, std::optional<double> sd,
                        const DataOutlook& outlook) {
  if (outlook.observations == 0) return modes_without_data;
  const int dim = outlook.weyl.dim;
  const std::optional<double> diffusivity = outlook.diffusivity();
  const auto count = [&](const DataOutlook& data, int most) {
    return diffusivity ? informed_modes(options, sd, data, *diffusivity, most, true)
                       : std::min(nonlinear_modes(data), most_computed_if_nonlinear[dim - 1]);
  };
  // A few points that are read at t = 0 are cheaper as coordinates of their own.
  DataOutlook later = outlook;
  if (outlook.sensors <= few_read_points)
    std::erase_if(later.batches, [](const ReadingBatch& batch) { return batch.time == 0; });
  const int informed =
      std::max(count(later, most_computed[dim - 1]), count(outlook, modes_beside_points));
  return std::max(least_computed[dim - 1], std::min(informed, modes_per_sensor * outlook.sensors));
}

}  // namespace eigenbayes::detail
