#include "inference/number_space.hpp"

#include <cmath>

namespace eigenbayes::detail::integrator {

Space::Space(std::span<const Number> numbers, const LogLikelihoods& likelihoods,
             const Vector& start) {
  std::vector<int> doubtful;
  std::vector<Vector> trials{start};
  for (const Number& number : numbers) {
    const NumberPrior& prior = number.prior;
    const double zero = prior.coordinate(0);
    if (prior.is_normal() && zero < 0 && zero > -8) {
      doubtful.push_back(size());
      trials.push_back(start);
      trials.back()[size()] = zero - 0.1;
    }
    axes_.push_back({.number = number,
                     .median = prior.value(0),
                     .scale = prior.slope(0),
                     .logarithmic = prior.is_positive() || zero < -2,
                     .knee = prior.is_positive() ? 0 : 0.1});
  }
  if (!doubtful.empty()) {
    const Vector values = likelihoods(stacked(trials));
    for (std::size_t k = 0; k < doubtful.size(); ++k) {
      if (!std::isfinite(values[0]) || std::isfinite(values[k + 1])) continue;
      axes_[doubtful[k]].logarithmic = true;
      axes_[doubtful[k]].knee = 0;
    }
  }
  for (Axis& axis : axes_) {
    if (axis.logarithmic) axis.scale /= axis.median;
  }
}

double Space::value(int j, double u) const {
  const Axis& axis = axes_[j];
  if (!axis.logarithmic) return axis.median + axis.scale * u;
  const double ratio = std::exp(axis.scale * u);
  if (ratio >= axis.knee) return axis.median * ratio;
  return axis.median * axis.knee * (1 + axis.scale * u - std::log(axis.knee));
}

Vector Space::values(int j, ConstView points) const {
  Vector result(points.rows);
  for (int i = 0; i < points.rows; ++i) result[i] = value(j, points(i, j));
  return result;
}

double Space::slope(int j, double value) const {
  const Axis& axis = axes_[j];
  return axis.logarithmic ? axis.scale * std::max(value, axis.knee * axis.median) : axis.scale;
}

Vector Space::to_z(std::span<const double> u) const {
  Vector result(size());
  for (int j = 0; j < size(); ++j) result[j] = z(j, u[j]);
  return result;
}

Matrix Space::to_z(ConstView points) const {
  Matrix result(points.rows, size());
  for (int i = 0; i < points.rows; ++i) {
    for (int j = 0; j < size(); ++j) result(i, j) = z(j, points(i, j));
  }
  return result;
}

Vector Space::from_z(std::span<const double> z) const {
  Vector u(size());
  for (int j = 0; j < size(); ++j) {
    const Axis& axis = axes_[j];
    const double x = axis.number.prior.value(z[j]);
    const double ratio = x / axis.median;
    if (!axis.logarithmic) {
      u[j] = x - axis.median;
    } else if (ratio >= axis.knee || axis.knee == 0) {
      u[j] = std::log(std::max(ratio, 0.0));
    } else {
      u[j] = std::log(axis.knee) + ratio / axis.knee - 1;
    }
    u[j] /= axis.scale;
  }
  return u;
}

double Space::log_prior(std::span<const double> u) const {
  double sum = 0;
  for (int j = 0; j < size(); ++j) {
    const double x = value(j, u[j]);
    sum += number(j).prior.log_density(x) + std::log(slope(j, x));
  }
  return std::isfinite(sum) ? sum : -HUGE_VAL;
}

Space::Stretch Space::stretch(std::span<const double> u) const {
  Stretch result;
  for (int j = 0; j < size(); ++j) {
    const NumberPrior& prior = number(j).prior;
    const double at = z(j, u[j]);
    const double first = slope(j, value(j, u[j])) / prior.slope(at);
    // z'' has a term from the logarithm, which a log-normal prior undoes, and one from a uniform
    // prior's edges. There z^2 / 2 acts as a logarithmic barrier.
    double second = prior.is_normal() || prior.is_uniform() ? first * log_scale(j) : 0;
    if (prior.is_uniform()) second += at * first * first;
    result.slope.push_back(first);
    result.curvature.push_back(first * first + std::max(0.0, at * second));
  }
  return result;
}

LogFunction in_space(const Space& space, const LogLikelihoods& likelihoods) {
  return [&space, likelihoods](ConstView points) {
    std::vector<int> inside;
    std::vector<Vector> z;
    for (int i = 0; i < points.rows; ++i) {
      if (space.log_prior(points.row(i)) == -HUGE_VAL) continue;
      inside.push_back(i);
      z.push_back(space.to_z(points.row(i)));
    }
    Vector result(points.rows, -HUGE_VAL);
    if (inside.empty()) return result;
    const Vector values = likelihoods(stacked(z));
    for (std::size_t k = 0; k < inside.size(); ++k) {
      if (std::isfinite(values[k])) result[inside[k]] = values[k];
    }
    return result;
  };
}

Matrix stacked(std::span<const Vector> rows) {
  Matrix result(static_cast<int>(rows.size()), rows.empty() ? 0 : static_cast<int>(rows[0].size()));
  for (int i = 0; i < result.rows(); ++i) std::ranges::copy(rows[i], result.row(i).begin());
  return result;
}

}  // namespace eigenbayes::detail::integrator
