#pragma once

#include <optional>
#include <string>

#include "fem/level.hpp"
#include "inference/number_prior.hpp"

namespace eigenbayes::detail {

struct SeriesOptions {
  double alpha = 1;
  double scale = 1;  ///< unless an sd is given
  std::optional<double> shift;
  std::optional<int> modes;
  FixedNodes boundary = FixedNodes::dirichlet_parts;
  std::string shift_origin = "prior.shift";
  bool infers_alpha = false;
  std::optional<NumberPrior> alpha_prior;  ///< absent for the default, until there is a domain
  std::string alpha_origin = "prior.alpha";
};

/// The prior standard deviations of the series' coefficients, scale (lambda + shift)^(-alpha / 2).
struct SeriesWeights {
  /// Takes the first `modes` eigenvalues; later ones may decide the shift. An `sd` sets the scale.
  /// `tail` is the variance of all the modes beyond, in units of the last one's, or 0 if they are
  /// cut.
  SeriesWeights(const SeriesOptions& options, std::optional<double> sd,
                std::span<const double> eigenvalues, int modes, double measure, double tail);

  Vector values;
  double shift = 0;
  double scale = 1;
  double field_sd = 0;  ///< the root of the domain's average variance
};

}  // namespace eigenbayes::detail
