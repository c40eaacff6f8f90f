#include "inference/numbered_potential.hpp"

#include <array>
#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// In prior standard deviations. A one-sided difference of the readings is then good to about 1e-5
/// if they have ten digits, and a central one of the noise's terms to 1e-7.
constexpr double model_step = 1e-5;
constexpr double noise_step = 1e-4;

/// The operations that a step spends on each coordinate, and a whitening on each reading.
constexpr double cost_per_coordinate = 50;
constexpr double cost_per_reading = 30;

/// In the order of Noise::information().
std::array<std::optional<int>, 2> noise_numbers(const NumberedProblem& problem) {
  return {problem.sigma, problem.correlation_time};
}

}  // namespace

NumberedPotential::NumberedPotential(NumberedProblem problem)
    : problem_(std::move(problem)),
      inputs_(problem_.map->inputs()),
      noise_(noise_at(Vector(problem_.dimension()))),
      median_log_determinant_(noise_.log_determinant()),
      data_(noise_.size()),
      readings_(noise_.size()),
      whitened_(noise_.size()),
      slopes_(problem_.model_numbers, noise_.size()) {}

double NumberedPotential::cost() const {
  const double whitenings = 2 + 2 * (dimension() - inputs_ - problem_.model_numbers);
  return step_overhead + cost_per_coordinate * dimension() +
         cost_per_reading * whitenings * problem_.sensors.total +
         (1 + problem_.model_numbers) * problem_.map->cost();
}

Noise NumberedPotential::noise_at(std::span<const double> z) const {
  return Noise(problem_.noise_at(problem_.values(z.subspan(inputs_))));
}

/// The answer is the same on every rank.
bool NumberedPotential::solve(std::span<const double> z, std::span<double> readings) {
  if (problem_.model_numbers > 0 || !has_numbers_set_) {
    const Vector values = problem_.values(z.subspan(inputs_));
    has_numbers_set_ = problem_.map->set_numbers(std::span(values).first(problem_.model_numbers));
    if (!has_numbers_set_) return false;
  }
  problem_.map->evaluate(as_column(z.first(inputs_)), as_writable_column(readings));
  return std::isfinite(problem_.sensors.comm.sum(dot(readings, readings)));
}

/// Solves at z last, which leaves the map linearised there.
bool NumberedPotential::linearise(std::span<const double> z) {
  Vector shifted(z.begin(), z.end());
  Vector inverse_steps;
  for (int k = 0; k < slopes_.rows(); ++k) {
    const int at = inputs_ + k;
    const auto solves_after = [&](double step) {
      shifted[at] = z[at] + step;
      return solve(shifted, slopes_.row(k));
    };
    // At the edge of the model's range only one side may do.
    if (!solves_after(model_step) && !solves_after(-model_step)) return false;
    inverse_steps.push_back(1 / (shifted[at] - z[at]));
    shifted[at] = z[at];
  }
  if (!solve(z, readings_)) return false;
  for (int k = 0; k < slopes_.rows(); ++k) add_scaled(-1, readings_, slopes_.row(k));
  scale_rows(slopes_, inverse_steps);
  return true;
}

/// This rank's share of Phi at the present readings. It also gives the whitened residuals.
double NumberedPotential::misfit(const Noise& noise, Vector& whitened) const {
  for (std::size_t i = 0; i < data_.size(); ++i) whitened[i] = readings_[i] - data_[i];
  noise.whiten(as_writable_column(whitened));
  return (dot(whitened, whitened) + (noise.log_determinant() - median_log_determinant_)) / 2;
}

/// This rank's share of the derivative of Phi through the noise, by a number's coordinate.
double NumberedPotential::noise_slope(std::span<const double> z, int number) const {
  Vector shifted(z.begin(), z.end());
  Vector whitened(data_.size());
  double difference = 0;
  for (const double side : {1.0, -1.0}) {
    shifted[inputs_ + number] = z[inputs_ + number] + side * noise_step;
    difference += side * misfit(noise_at(shifted), whitened);
  }
  return difference / (2 * noise_step);
}

double NumberedPotential::evaluate(std::span<const double> z, std::span<double> gradient) try {
  if (!(gradient.empty() ? solve(z, readings_) : linearise(z))) {
    std::fill(readings_.begin(), readings_.end(), NAN);
    return INFINITY;
  }
  if (problem_.sigma || problem_.correlation_time) {
    noise_ = noise_at(z);
    information_.reset();
  }
  const Comm& space = problem_.sensors.comm;
  const double phi = space.sum(misfit(noise_, whitened_));
  if (!std::isfinite(phi)) return INFINITY;
  if (gradient.empty()) return phi;
  pull_back(gradient);
  for (const std::optional<int>& number : noise_numbers(problem_)) {
    if (number) gradient[inputs_ + *number] += noise_slope(z, *number);
  }
  space.sum_in_place(gradient);
  return phi;
} catch (const SolveFailure&) {
  std::ranges::fill(readings_, NAN);
  return INFINITY;
}

void NumberedPotential::apply_hessian(std::span<const double> z, std::span<const double> direction,
                                      std::span<double> result) {
  std::fill(whitened_.begin(), whitened_.end(), 0.0);
  if (inputs_ > 0)
    problem_.map->apply(as_column(direction.first(inputs_)), as_writable_column(whitened_));
  for (int k = 0; k < slopes_.rows(); ++k)
    add_scaled(direction[inputs_ + k], slopes_.row(k), whitened_);
  noise_.whiten(as_writable_column(whitened_));
  pull_back(result);
  add_information(z, direction, result);
  problem_.sensors.comm.sum_in_place(result);
}

/// This rank's share of the transposed Jacobian of the whitened readings, times `whitened_`.
void NumberedPotential::pull_back(std::span<double> gradient) {
  std::fill(gradient.begin(), gradient.end(), 0.0);
  noise_.whiten_transposed(as_writable_column(whitened_));
  if (inputs_ > 0) {
    problem_.map->apply_transposed(as_column(whitened_),
                                   as_writable_column(gradient.first(inputs_)));
  }
  for (int k = 0; k < slopes_.rows(); ++k) gradient[inputs_ + k] = dot(slopes_.row(k), whitened_);
}

void NumberedPotential::add_information(std::span<const double> z,
                                        std::span<const double> direction,
                                        std::span<double> result) {
  if (!problem_.sigma && !problem_.correlation_time) return;
  if (!information_) information_ = noise_.information();
  // The derivatives of the numbers' logarithms by their coordinates, and their changes.
  std::array<double, 2> slopes{};
  std::array<double, 2> changes{};
  const auto numbers = noise_numbers(problem_);
  for (int a = 0; a < 2; ++a) {
    const std::optional<int>& number = numbers[a];
    if (!number) continue;
    const NumberPrior& prior = problem_.numbers[*number].prior;
    const int at = inputs_ + *number;
    const double value = prior.value(z[at]);
    slopes[a] = value > 0 ? prior.slope(z[at]) / value : 0;
    changes[a] = slopes[a] * direction[at];
  }
  const Vector images = product(*information_, changes);
  for (int a = 0; a < 2; ++a) {
    if (const std::optional<int>& number = numbers[a])
      result[inputs_ + *number] += slopes[a] * images[a];
  }
}

}  // namespace eigenbayes::detail
