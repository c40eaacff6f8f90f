#include "inference/number_cloud.hpp"

#include <boost/random/sobol.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/statistics.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

/// A number that is bounded from one side may owe its variance to values of no weight, far out in
/// its prior. Counting them in full would make that tail decide the effort.
constexpr double farthest = 10;

double sum(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

std::pair<double, double> mean_and_sd(std::span<const double> values,
                                      std::span<const double> weights) {
  const double total = sum(weights);
  const double mean = dot(values, weights) / total;
  double squares = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    squares += weights[i] * (values[i] - mean) * (values[i] - mean);
  return {mean, std::sqrt(squares / total)};
}

Vector Normal::sds() const {
  Vector result = column_dots(root, root);
  for (double& value : result) value = std::sqrt(value);
  return result;
}

double Normal::log_volume() const {
  // The root is L Q with orthogonal Q. This avoids squaring its condition number.
  Matrix orthogonal = root;
  orthonormalise_rows(orthogonal);
  double result = 0;
  for (int j = 0; j < root.rows(); ++j) result += std::log(dot(root.row(j), orthogonal.row(j)));
  return result;
}

void Normal::make_triangular() {
  Matrix rotation = transposed(root);
  orthonormalise_rows(rotation);
  root = product(rotation, root);
  for (int j = 0; j < root.rows(); ++j) std::fill_n(root.row(j).begin(), j, 0.0);
}

Matrix Normal::whitened(ConstView points) const {
  Matrix centred(points);
  for (int i = 0; i < points.rows; ++i) add_scaled(-1, mean, centred.row(i));
  return product(centred, inverse(root));
}

Matrix Normal::unwhitened(ConstView standard) const {
  Matrix points = product(standard, root);
  for (int i = 0; i < points.rows(); ++i) add_scaled(1, mean, points.row(i));
  return points;
}

Normal fit_normal(ConstView points, std::span<const double> weights) {
  const double total = sum(weights);
  Vector mean(points.cols);
  multiply(points, Op::transposed, weights, mean, 1 / total);
  Matrix centred(points);
  for (int i = 0; i < points.rows; ++i) {
    const double factor = std::sqrt(weights[i] / total);
    for (int j = 0; j < points.cols; ++j) centred(i, j) = factor * (points(i, j) - mean[j]);
  }
  Matrix covariance = gram(centred);
  // Too few points give a singular covariance.
  for (int j = 0; j < points.cols; ++j) covariance(j, j) = covariance(j, j) * (1 + 1e-13) + 1e-26;
  if (!cholesky(covariance)) covariance = Matrix::identity(points.cols);
  return {std::move(mean), transposed(covariance)};
}

Matrix sobol_normals(int count, int dimension, Random& random) {
  boost::random::sobol sequence(dimension);
  std::vector<std::uint64_t> shifts(dimension);
  for (std::uint64_t& shift : shifts) shift = random();
  Matrix result(count, dimension);
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < dimension; ++j) {
      const std::uint64_t bits = (i == 0 ? 0 : sequence()) ^ shifts[j];  // Boost omits the origin.
      result(i, j) = normal_quantile((static_cast<double>(bits >> 12) + 0.5) * 0x1p-52);
    }
  }
  return result;
}

double divergence(const Cloud& cloud, const Normal& normal) {
  const double entropy = cloud.log_mass - dot(cloud.weights, cloud.log_densities);
  return normal.log_volume() + cloud.points.cols() * (1 + std::log(2 * std::numbers::pi)) / 2 -
         entropy;
}

double normalise(Vector& weights) {
  const double total = sum(weights);
  for (double& weight : weights) weight /= total;
  return total;
}

double normalise_logs(Vector& weights) {
  const double top = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - top);
  return top + std::log(normalise(weights));
}

double effective_count(std::span<const double> weights) {
  const double total = sum(weights);
  return total > 0 ? total * total / dot(weights, weights) : 0;
}

std::vector<int> resample(std::span<const double> weights, int count) {
  const double step = sum(weights) / count;
  std::vector<int> picks;
  double reached = step / 2;
  for (int i = 0; i < std::ssize(weights); ++i) {
    for (reached += weights[i]; reached >= step; reached -= step) picks.push_back(i);
  }
  return picks;
}

Matrix standard_values(const Space& space, ConstView points, std::span<const double> weights) {
  Matrix result(points.rows, points.cols);
  for (int j = 0; j < points.cols; ++j) {
    const Vector values = space.values(j, points);
    const auto [mean, sd] = mean_and_sd(values, weights);
    for (int i = 0; i < points.rows; ++i)
      result(i, j) = sd > 0 ? std::clamp((values[i] - mean) / sd, -farthest, farthest) : 0;
  }
  return result;
}

Vector emphases(const Space& space, ConstView points, std::span<const double> weights) {
  Vector result = row_squares(standard_values(space, points, weights));
  for (double& value : result) value = (1 + value / points.cols) / 2;
  return result;
}

Vector emphasised_weights(const Space& space, const Cloud& cloud) {
  Vector result = emphases(space, cloud.points, cloud.weights);
  for (std::size_t i = 0; i < result.size(); ++i) result[i] *= cloud.weights[i];
  return result;
}

Distribution::Distribution(std::span<const double> values, std::span<const double> weights) {
  std::tie(mean_, sd_) = mean_and_sd(values, weights);
  std::vector<std::pair<double, double>> pairs;
  pairs.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) pairs.emplace_back(values[i], weights[i]);
  std::ranges::sort(pairs);
  const double total = sum(weights);
  double below = 0;
  for (const auto& [value, weight] : pairs) {
    sorted_.push_back(value);
    cumulative_.push_back((below + weight / 2) / total);
    below += weight;
  }
}

double Distribution::quantile(double probability) const {
  return interpolate(cumulative_, sorted_, probability);
}

double interpolate(std::span<const double> x, std::span<const double> y, double at) {
  const std::size_t next = std::ranges::upper_bound(x, at) - x.begin();
  if (next == 0) return y.front();
  if (next == x.size()) return y.back();
  return std::lerp(y[next - 1], y[next], (at - x[next - 1]) / (x[next] - x[next - 1]));
}

}  // namespace eigenbayes::detail::integrator
