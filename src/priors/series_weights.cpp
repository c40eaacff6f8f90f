#include "priors/series_weights.hpp"

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

SeriesWeights::SeriesWeights(const SeriesOptions& options, std::optional<double> sd,
                             std::span<const double> eigenvalues, int modes, double measure,
                             double tail) {
  const auto first_positive = std::upper_bound(eigenvalues.begin(), eigenvalues.end(), 0.0);
  const bool needs_shift = eigenvalues[0] == 0 && first_positive != eigenvalues.end();
  shift = options.shift.value_or(needs_shift ? *first_positive : 0);
  const double lowest = eigenvalues[0] + shift;
  if (!(lowest > 0)) {
    refuse(
        "{} = {} gives the first mode, of eigenvalue {:.6g}, no finite variance. Raise it, or "
        "leave it out.",
        options.shift_origin, shift, eigenvalues[0]);
  }
  // Relative to the first, since the powers themselves can overflow in small units.
  for (int j = 0; j < modes; ++j) {
    values.push_back(std::pow((eigenvalues[j] + shift) / lowest, -options.alpha / 2));
  }
  const double spread =
      std::sqrt((dot(values, values) + tail * values.back() * values.back()) / measure);
  const double first_power = std::pow(lowest, -options.alpha / 2);
  const double first = sd ? *sd / spread : options.scale * first_power;
  for (double& value : values) value *= first;
  scale = first / first_power;
  field_sd = first * spread;
}

}  // namespace eigenbayes::detail
