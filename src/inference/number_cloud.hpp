#pragma once

#include <cmath>

#include "core/random.hpp"
#include "inference/number_space.hpp"

namespace eigenbayes::detail::integrator {

/// A Gaussian in working coordinates, whose covariance is root' root.
struct Normal {
  Vector mean;
  Matrix root;

  Vector sds() const;
  double log_volume() const;
  /// Turns the root into the upper triangular one.
  void make_triangular();
  /// Rows of points as rows of standard normal coordinates.
  Matrix whitened(ConstView points) const;
  Matrix unwhitened(ConstView standard) const;
};

/// The Gaussian with the mean and covariance of weighted rows. Its root is upper triangular.
Normal fit_normal(ConstView points, std::span<const double> weights);

/// Quasi-random standard normal rows: Sobol's sequence with a random digital shift.
Matrix sobol_normals(int count, int dimension, Random& random);

/// Weighted points that stand for a posterior, or for the part of it about one mode.
struct Cloud {
  Matrix points;
  Vector weights;        ///< positive, with sum 1
  Vector log_densities;  ///< of the likelihood times the prior
  double log_mass = 0;   ///< the logarithm of that density's integral
};

/// Kullback and Leibler's divergence of the cloud from a Gaussian with its mean and covariance.
double divergence(const Cloud& cloud, const Normal& normal);

/// The nearest multiple of a power of two. Values that differ by rounding errors nearly always give
/// the same one, so the choices that follow from them do not depend on the ranks.
inline double rounded(double value, double step) { return step * std::round(value / step); }

/// Scales weights to the sum 1, and returns their former sum.
double normalise(Vector& weights);
/// Turns logarithms into weights with sum 1, and returns the logarithm of their former sum.
double normalise_logs(Vector& weights);
std::pair<double, double> mean_and_sd(std::span<const double> values,
                                      std::span<const double> weights);
/// (sum of w)^2 / sum of w^2
double effective_count(std::span<const double> weights);
/// Systematic resampling: `count` indices, each as often as its weight asks.
std::vector<int> resample(std::span<const double> weights, int count);

/// The numbers' values at the points, less their means and over their sds under the weights, but
/// within ten of those.
Matrix standard_values(const Space& space, ConstView points, std::span<const double> weights);
/// How much each point matters beyond its weight: sds and intervals depend on the tails.
Vector emphases(const Space& space, ConstView points, std::span<const double> weights);
/// The cloud's weights times those emphases.
Vector emphasised_weights(const Space& space, const Cloud& cloud);

/// The distribution of one weighted variable, with its distribution function interpolated.
class Distribution {
 public:
  Distribution(std::span<const double> values, std::span<const double> weights);

  double mean() const { return mean_; }
  double sd() const { return sd_; }
  double quantile(double probability) const;

 private:
  Vector sorted_, cumulative_;
  double mean_ = 0;
  double sd_ = 0;
};

/// Linear interpolation in ascending `x`, constant beyond its ends.
double interpolate(std::span<const double> x, std::span<const double> y, double at);

}  // namespace eigenbayes::detail::integrator
