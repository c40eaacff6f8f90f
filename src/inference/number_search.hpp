#pragma once

#include "inference/number_cloud.hpp"

namespace eigenbayes::detail::integrator {

/// A maximum of the posterior's density in z, which never lies on a prior's edge.
struct Peak {
  Normal normal;  ///< from the curvature there
  double log_likelihood = 0;
  double log_mass = 0;  ///< by Laplace's approximation
};

struct Survey {
  std::vector<Peak> peaks;  ///< those of any weight, the heaviest first
  /// Other points that were tried, which can show a plateau beside a peak.
  std::vector<Vector> probes;
  Vector probe_likelihoods;
};

/// Log likelihoods are rounded to this once the peaks are found. It is too small to matter.
constexpr double likelihood_step = 0x1p-11;

/// The peak that a climb from `start` reaches.
Peak find_peak(const Space& space, const LogFunction& likelihood, const Vector& start,
               Random& random);

/// Climbs from `start`, then scans each number across its prior and climbs from wherever that
/// hints at another peak. `extra_starts` more climbs begin at dispersed points.
Survey find_peaks(const Space& space, const LogFunction& likelihood, const Vector& start,
                  int extra_starts, Random& random);

}  // namespace eigenbayes::detail::integrator
