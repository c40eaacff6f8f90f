#include "inference/warp.hpp"

#include <array>
#include <cmath>

namespace eigenbayes::detail {
namespace {

/// In the draws' standard deviations: the width of a bend, and the centres that are tried, on the
/// side of the long tail.
constexpr double width = 0.65;
constexpr std::array centres{-0.5, 0.0, 0.5, 1.0, 1.5, 2.0};
constexpr std::array bends{0.15, 0.3, 0.42, 0.52, 0.6, 0.67};
/// Against the log likelihood of all the draws, for each squared bend.
constexpr double penalty = 20;
/// In log likelihood for each draw: what a bend must gain, and what one of them must.
constexpr double least_gain = 0.005;
constexpr double clear_gain = 0.05;
/// Less than this gains no more than the least.
constexpr double least_skewness = 0.2;

/// The t of (z - centre) / width.
double straightened(double x, double bend) {
  const double shifted = x + bend;
  const double rest = 1 - bend * bend;
  return (shifted - bend * std::sqrt(shifted * shifted + rest)) / rest;
}

/// How much likelier a standardised draw is under the bent Gaussian that fits them best than under
/// the plain one, as a logarithm.
double gain_of(std::span<const double> draws, double centre, double bend) {
  constexpr std::size_t factors_at_once = 64;  // whose product cannot overflow
  double sum = 0;
  double squares = 0;
  double log_slopes = 0;
  for (std::size_t first = 0; first < draws.size(); first += factors_at_once) {
    double slopes = 1;
    for (const double z : draws.subspan(first, std::min(factors_at_once, draws.size() - first))) {
      const double t = straightened((z - centre) / width, bend);
      sum += t;
      squares += t * t;
      slopes *= 1 + bend * t / std::sqrt(1 + t * t);
    }
    log_slopes += std::log(slopes);
  }
  const auto count = static_cast<double>(draws.size());
  const double variance = width * width * (squares - sum * sum / count) / count;
  return -std::log(variance) / 2 - (log_slopes + penalty * bend * bend) / count;
}

double mean_power(std::span<const double> values, int power) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, power);
  return sum / static_cast<double>(values.size());
}

}  // namespace

Warp::Warp(const Matrix& table) {
  for (int k = 0; k < table.rows(); ++k)
    bends_.push_back({static_cast<int>(table(k, 0)), table(k, 1), table(k, 2), table(k, 3)});
}

Matrix Warp::table() const {
  Matrix rows(static_cast<int>(bends_.size()), 4);
  for (int k = 0; const Bend& one : bends_)
    std::ranges::copy(std::array{1.0 * one.coordinate, one.centre, one.width, one.bend},
                      rows.row(k++).begin());
  return rows;
}

Warp Warp::fit(ConstView draws) {
  Warp warp;
  double largest_gain = 0;
  Matrix columns = transposed(draws);
  for (int i = 0; i < columns.rows(); ++i) {
    const std::span<double> values = columns.row(i);
    const double mean = mean_power(values, 1);
    for (double& value : values) value -= mean;
    const double sd = std::sqrt(mean_power(values, 2));
    for (double& value : values) value /= sd;
    const double skewness = mean_power(values, 3);
    if (!(std::abs(skewness) > least_skewness)) continue;
    const double side = std::copysign(1.0, skewness);
    double best = least_gain;
    Bend chosen{};
    for (const double centre : centres) {
      for (const double bend : bends) {
        const double gain = gain_of(values, side * centre, side * bend);
        if (gain <= best) continue;
        best = gain;
        chosen = {i, mean + side * centre * sd, width * sd, side * bend};
      }
    }
    if (best > least_gain) warp.bends_.push_back(chosen);
    largest_gain = std::max(largest_gain, best);
  }
  return largest_gain > clear_gain ? warp : Warp();
}

void Warp::apply(std::span<double> values) const {
  for (const Bend& one : bends_) {
    double& value = values[one.coordinate];
    value += one.bend *
             (std::sqrt(std::pow(one.width, 2) + std::pow(value - one.centre, 2)) - one.width);
  }
}

void Warp::invert(std::span<double> values) const {
  for (const Bend& one : bends_) {
    double& value = values[one.coordinate];
    value = one.centre + one.width * straightened((value - one.centre) / one.width, one.bend);
  }
}

double Warp::pull_back(std::span<const double> y, std::span<double> gradient) const {
  double determinant = 1;  // Its few factors lie between 0.3 and 1.7.
  for (const Bend& one : bends_) {
    const double offset = y[one.coordinate] - one.centre;
    const double inverse = 1 / std::sqrt(one.width * one.width + offset * offset);
    const double slope = 1 + one.bend * offset * inverse;
    determinant *= slope;
    if (gradient.empty()) continue;
    const double curvature = one.bend * std::pow(one.width * inverse, 2) * inverse;
    gradient[one.coordinate] = slope * gradient[one.coordinate] - curvature / slope;
  }
  return std::log(determinant);
}

}  // namespace eigenbayes::detail
