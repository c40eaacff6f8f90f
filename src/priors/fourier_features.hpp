#pragma once

#include "core/matrix.hpp"
#include "mesh/mesh.hpp"
#include "priors/spectrum.hpp"

namespace eigenbayes::detail {

/// A row for each site, whose products are nearly the covariances of a remainder with these
/// variances. It is taken for the part of the spectrum above the wavenumber at which `typical`
/// variance is left, and written as a sum of waves. The rows' squares are the variances exactly.
Matrix fourier_features(const Spectrum& spectrum, double typical, std::span<const Site> sites,
                        std::span<const double> variances);

}  // namespace eigenbayes::detail
