#include "priors/fourier_features.hpp"

#include "core/random.hpp"

namespace eigenbayes::detail {

Matrix fourier_features(const Spectrum& spectrum, double typical, std::span<const Site> sites,
                        std::span<const double> variances) {
  // Far sites are then correlated by chance, by about 1 / sqrt(2 waves).
  constexpr int waves = 128;
  Matrix features(static_cast<int>(sites.size()), 2 * waves);
  if (!(typical > 0)) return features;
  for (int k = 0; k < waves; ++k) {
    // Each wave stands for an equal share of the variance.
    const double wavenumber = spectrum.wavenumber_with(typical * (k + 0.5) / waves);
    Point direction{};
    Random(0, Purpose::remainder, k).fill_normal(std::span(direction).first(spectrum.dim));
    const Point wave = (wavenumber / norm(direction)) * direction;
    for (int s = 0; s < features.rows(); ++s) {
      const double amplitude = std::sqrt(variances[s] / waves);
      const double phase = std::isfinite(wavenumber) ? inner(wave, sites[s].x) : 0;
      features(s, 2 * k) = amplitude * std::cos(phase);
      features(s, 2 * k + 1) = amplitude * std::sin(phase);
    }
  }
  return features;
}

}  // namespace eigenbayes::detail
