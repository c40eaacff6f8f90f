#include "inference/link.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {

namespace {

/// exp(320) can still be squared, and the squares summed, without overflow.
constexpr double largest_exponent = 320;

}  // namespace

void apply_link(Link link, std::span<double> values) {
  if (link == Link::exp) kernels().exponential(values.data(), static_cast<int>(values.size()));
  if (link == Link::softplus) kernels().softplus(values.data(), static_cast<int>(values.size()));
}

double apply_link(Link link, double latent) {
  apply_link(link, {&latent, 1});
  return latent;
}

void bound_latent(Link link, std::span<double> values) {
  if (link != Link::exp) return;
  for (double& value : values) value = std::min(value, largest_exponent);
}

void apply_bounded_link(Link link, std::span<double> values) {
  bound_latent(link, values);
  apply_link(link, values);
}

void link_slopes(Link link, std::span<const double> unknown, std::span<double> slopes) {
  if (link == Link::identity) {
    std::fill(slopes.begin(), slopes.end(), 1.0);
  } else if (link == Link::exp) {
    if (slopes.data() != unknown.data()) std::ranges::copy(unknown, slopes.begin());
  } else {  // The logistic function is 1 - exp(-softplus).
    std::transform(unknown.begin(), unknown.end(), slopes.begin(), std::negate());
    apply_link(Link::exp, slopes);
    for (double& slope : slopes) slope = 1 - slope;
  }
}

double invert_link(Link link, double unknown) {
  if (link == Link::identity) return unknown;
  return link == Link::exp ? std::log(unknown) : unknown + std::log(-std::expm1(-unknown));
}

std::pair<double, double> linked_moments(Link link, double mean, double sd) {
  if (link == Link::identity) return {mean, sd};
  if (link == Link::exp) {
    const double expected = std::exp(std::min(mean + sd * sd / 2, largest_exponent));
    return {expected, expected * std::sqrt(std::expm1(std::min(sd * sd, largest_exponent)))};
  }
  // The trapezoidal rule out to six standard deviations, in steps of at most half a deviation and,
  // as far as affordable, of one unit, which is the width of softplus's bend.
  constexpr double reach = 6;
  const int half = std::clamp(static_cast<int>(reach * sd), 12, 200);
  Vector values;
  Vector weights;
  for (int k = -half; k <= half; ++k) {
    const double standard = reach * k / half;
    values.push_back(mean + sd * standard);
    weights.push_back(-standard * standard / 2);
  }
  apply_link(link, values);
  apply_link(Link::exp, weights);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double expected = dot(weights, values) / total;
  for (double& value : values) value = (value - expected) * (value - expected);
  return {expected, std::sqrt(dot(weights, values) / total)};
}

}  // namespace eigenbayes::detail
