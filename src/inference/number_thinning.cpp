#include "inference/number_thinning.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "inference/number_spline.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

/// What the nodes may change of the first to fourth moments of a standardised variable. The higher
/// ones reach a mean or an sd only through a quantity's curvature.
constexpr std::array moment_tolerances{0.01, 0.015, 0.15, 0.6};
/// The same for the mean of a wave, and for that of the log density.
constexpr double wave_tolerance = 0.01;
constexpr double log_density_tolerance = 0.1;
/// Up to this divergence from a Gaussian, points on its axes lie where the posterior does.
constexpr double nearly_gaussian = 0.1;
/// Otherwise the nodes are chosen among this many of the cloud's points.
constexpr int candidate_nodes = 2048;
/// The equally likely points to which values at the nodes are spread. They resolve a quantile.
constexpr int spread_points = 4096;

/// Functions of a point whose means the nodes must keep, each in units of its tolerance.
class Moments {
 public:
  Moments(const Space& space, const Cloud& cloud, const Normal& normal)
      : space_(space), normal_(normal) {
    for (int j = 0; j < space.size(); ++j)
      values_.push_back(mean_and_sd(space.values(j, cloud.points), cloud.weights));
  }

  /// A row for each point. With their log densities there are more functions, for a posterior that
  /// its low moments do not describe.
  Matrix operator()(ConstView points, std::span<const double> log_densities = {}) const {
    const auto [first, second, third, fourth] = moment_tolerances;
    const int size = points.cols;
    const Matrix white = normal_.whitened(points);
    Matrix result;
    Vector row;
    for (int i = 0; i < points.rows; ++i) {
      row.clear();
      for (int j = 0; j < size; ++j) {
        const double x = white(i, j);
        const double y = (space_.value(j, points(i, j)) - values_[j].first) / values_[j].second;
        row.insert(row.end(), {x / first, y / first, y * y / second, x * x * x / third,
                               x * x * white(i, (j + 1) % size) / third,
                               x * x * x * x / (fourth + std::max(size - 3, 0))});
        for (int k = 0; k <= j; ++k) row.push_back(x * white(i, k) / second);
        if (log_densities.empty() || j > 1) continue;
        row.insert(row.end(), {std::sin(x) / wave_tolerance, std::cos(x) / wave_tolerance});
      }
      // This keeps the nodes' spread across a bent ridge, which no covariance sees.
      if (!log_densities.empty()) row.push_back(log_densities[i] / log_density_tolerance);
      if (i == 0) result = Matrix(points.rows, static_cast<int>(row.size()));
      std::ranges::copy(row, result.row(i).begin());
    }
    return result;
  }

 private:
  const Space& space_;
  const Normal& normal_;
  std::vector<std::pair<double, double>> values_;  ///< each number's mean and sd
};

bool is_tolerable(std::span<const double> errors) {
  return std::ranges::all_of(errors, [](double error) { return std::abs(error) < 1; });
}

/// The mean, and points at -a and b on each whitened axis. With weights 1 / (a (a + b)) and
/// 1 / (b (a + b)), the third moment is b - a and the fourth is a b + (b - a)^2.
Cloud on_axes(const Cloud& cloud, const Normal& normal) {
  const int size = cloud.points.cols();
  const Matrix white = normal.whitened(cloud.points);
  std::vector<Vector> points;
  Vector weights;
  for (int j = 0; j < size; ++j) {
    double third = 0;
    double fourth = 0;
    for (int i = 0; i < white.rows(); ++i) {
      third += cloud.weights[i] * white(i, j) * white(i, j) * white(i, j);
      fourth += cloud.weights[i] * white(i, j) * white(i, j) * white(i, j) * white(i, j);
    }
    const double both = size > 2 ? size : std::max<double>(fourth - third * third, size);
    const double span = std::sqrt(third * third + 4 * both);
    for (const double step : {(third - span) / 2, (third + span) / 2}) {
      points.push_back(combine(normal.mean, step, normal.root.row(j)));
      weights.push_back(1 / (std::abs(step) * span));
    }
  }
  if (const double rest = 1 - std::reduce(weights.begin(), weights.end()); rest > 1e-9) {
    points.push_back(normal.mean);
    weights.push_back(rest);
  }
  return {stacked(points), std::move(weights)};
}

/// Few rows, and positive weights with sum 1, whose mean is tolerably near zero. This is Lawson and
/// Hanson's non-negative least squares, stopped early.
std::pair<std::vector<int>, Vector> balance(const Matrix& errors) {
  constexpr double sum_weight = 100;  // of the equation that the weights sum to 1
  Matrix rows(errors.rows(), errors.cols() + 1);
  copy(errors, rows.view().col_range(1, errors.cols()));
  rows.set_column(0, Vector(rows.rows(), sum_weight));
  const Vector squares = row_squares(rows);
  std::vector<int> chosen;
  Vector weights;
  Vector residual(rows.cols());
  residual[0] = sum_weight;
  for (int step = 0; step < 8 * rows.cols(); ++step) {
    Vector gains = product(rows, residual);
    for (int i = 0; i < rows.rows(); ++i) gains[i] /= std::sqrt(squares[i]);
    const auto best = std::ranges::max_element(gains);
    if (!(*best > 1e-3)) break;
    chosen.push_back(static_cast<int>(best - gains.begin()));
    weights.push_back(0);
    while (true) {
      const Matrix active = select_rows(rows, chosen);
      Matrix normal = product(active, active, Op::plain, Op::transposed);
      for (int k = 0; k < normal.rows(); ++k) normal(k, k) *= 1 + 1e-12;
      const Vector wanted =
          product(inverse(normal), Vector(chosen.size(), sum_weight * sum_weight));
      // Go towards those weights until one reaches zero.
      double length = 1;
      int dropped = -1;
      for (int k = 0; k < active.rows(); ++k) {
        if (wanted[k] >= 0 || weights[k] / (weights[k] - wanted[k]) >= length) continue;
        length = weights[k] / (weights[k] - wanted[k]);
        dropped = k;
      }
      for (int k = 0; k < active.rows(); ++k) weights[k] = std::lerp(weights[k], wanted[k], length);
      multiply(active, Op::transposed, weights, residual, -1);
      residual[0] += sum_weight;
      if (dropped < 0) break;
      chosen.erase(chosen.begin() + dropped);
      weights.erase(weights.begin() + dropped);
    }
    if (is_tolerable(residual)) break;
  }
  normalise(weights);
  return {std::move(chosen), std::move(weights)};
}

}  // namespace

Cloud thin(const Space& space, const Cloud& cloud) {
  const Normal normal = fit_normal(cloud.points, cloud.weights);
  const Moments moments(space, cloud, normal);
  if (divergence(cloud, normal) < nearly_gaussian) {
    Cloud nodes = on_axes(cloud, normal);
    bool is_inside = true;
    for (int i = 0; i < nodes.points.rows(); ++i)
      is_inside = is_inside && space.log_prior(nodes.points.row(i)) > -HUGE_VAL;
    const Vector found = product(moments(nodes.points), nodes.weights, Op::transposed);
    const Vector exact = product(moments(cloud.points), cloud.weights, Op::transposed);
    if (is_inside && is_tolerable(combine(found, -1, exact))) return nodes;
  }

  const Matrix all = moments(cloud.points, cloud.log_densities);
  const Vector exact = product(all, cloud.weights, Op::transposed);
  const std::vector<int> candidates = resample(emphasised_weights(space, cloud), candidate_nodes);
  Matrix errors = select_rows(all, candidates);
  for (int i = 0; i < errors.rows(); ++i) add_scaled(-1, exact, errors.row(i));
  auto [rows, weights] = balance(errors);
  for (int& row : rows) row = candidates[row];
  return {select_rows(cloud.points, rows), std::move(weights)};
}

Matrix spread(const Cloud& cloud, ConstView nodes) {
  // In the first number, which is the model's, the points are then evenly spaced in probability.
  std::vector<int> order(cloud.weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return cloud.points(i, 0); });
  Vector weights;
  for (const int i : order) weights.push_back(cloud.weights[i]);
  std::vector<int> rows = resample(weights, spread_points);
  for (int& row : rows) row = order[row];

  const int quadratic = Spline::Form{5, 2}.terms(nodes.cols);
  const bool has_enough = nodes.rows >= (nodes.cols == 1 ? quadratic : 2 * quadratic);
  const Spline spline(fit_normal(cloud.points, cloud.weights), nodes, {3, has_enough ? 2 : 1});
  return spline.weights(select_rows(cloud.points, rows));
}

}  // namespace eigenbayes::detail::integrator
