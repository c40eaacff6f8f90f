#include "core/error.hpp"
#include "eigenbayes/eigenbayes.hpp"
#include "priors/matern_root.hpp"

namespace eigenbayes {

using namespace detail;  // NOLINT(google-build-using-namespace)

namespace {

GaussianPrior from_root(Vector mean, const std::shared_ptr<const SquareRoot>& root) {
  return {
      std::move(mean), root->dimension(),
      [root](Values z, std::span<double> u) { root->apply(as_column(z), as_writable_column(u)); },
      [root, work = Vector()](Values u, std::span<double> z) mutable {
        work.assign(u.begin(), u.end());
        root->apply_transposed(as_writable_column(work), as_writable_column(z));
      }};
}

/// How far rounding may take a correlation matrix from being symmetric and semi-definite.
constexpr double rounding_allowance = 1e-8;

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

}  // namespace

GaussianPrior GaussianPrior::independent(Vector mean, Vector sd) {
  if (mean.size() != sd.size() || !std::all_of(sd.begin(), sd.end(), is_positive)) {
    refuse("an independent prior needs one positive sd for each of its {} means.", mean.size());
  }
  return from_root(std::move(mean), std::make_shared<DiagonalRoot>(std::move(sd)));
}

GaussianPrior GaussianPrior::from_covariance(Vector mean, Values covariance) {
  const auto size = static_cast<int>(mean.size());
  if (size == 0 || covariance.size() != mean.size() * mean.size() ||
      !std::isfinite(dot(covariance, covariance))) {
    refuse("the prior's covariance needs {0} x {0} finite entries for its {0} means.", size);
  }
  // As a correlation matrix, so that unknowns in different units are treated alike.
  const ConstView given{covariance.data(), size, size, size};
  Vector sd(size);
  for (int i = 0; i < size; ++i) sd[i] = given(i, i) == 0 ? 1 : std::sqrt(given(i, i));
  Matrix correlation(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) {
      correlation(i, j) = given(i, j) / (sd[i] * sd[j]);
      if (!(std::abs(given(i, j) - given(j, i)) <= rounding_allowance * sd[i] * sd[j])) {
        refuse("the prior's covariance is not symmetric with a positive diagonal at ({}, {}).", i,
               j);
      }
    }
  }
  const SymmetricEigen eigen = symmetric_eigen(std::move(correlation));
  if (eigen.values.front() < -rounding_allowance * eigen.values.back())
    refuse("the prior's covariance has a negative eigenvalue.");
  Matrix fields(size, size);
  for (int k = 0; k < size; ++k) {
    const double root = std::sqrt(std::max(eigen.values[size - 1 - k], 0.0));
    for (int i = 0; i < size; ++i) fields(k, i) = root * sd[i] * eigen.vectors(size - 1 - k, i);
  }
  return from_root(std::move(mean), std::make_shared<DenseRoot>(std::move(fields)));
}

GaussianPrior GaussianPrior::matern(const std::vector<std::array<double, 3>>& points, double nu,
                                    double length, double sd) {
  if (points.empty() || !is_positive(nu) || !is_positive(length) || !is_positive(sd)) {
    refuse("a Matérn prior needs some points, and positive nu, length and sd.");
  }
  std::vector<Point> sites;
  sites.reserve(points.size());
  for (const std::array<double, 3>& point : points) sites.push_back({point});
  return from_root(Vector(points.size()), matern_root(sites, {nu, length, sd}, 1e-6));
}

}  // namespace eigenbayes
