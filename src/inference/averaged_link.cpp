#include "inference/averaged_link.hpp"

#include <cmath>
#include <numbers>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

AveragedLink::AveragedLink(Link link, const Vector& variances) : link_(link) {
  constexpr double least_squared_stretch = 0.1;
  for (const double variance : variances) {
    if (link == Link::exp) shifts_.push_back(variance / 2);
    if (link == Link::softplus)
      stretches_.push_back(
          std::sqrt(std::max(1 + std::numbers::pi * variance / 8, least_squared_stretch)));
  }
}

void AveragedLink::apply(std::span<double> values) const {
  if (!shifts_.empty()) add_scaled(1, shifts_, values);
  for (std::size_t s = 0; s < stretches_.size(); ++s) values[s] /= stretches_[s];
  apply_link(link_, values);
  for (std::size_t s = 0; s < stretches_.size(); ++s) values[s] *= stretches_[s];
}

void AveragedLink::slopes(std::span<const double> unknown, std::span<double> result) const {
  if (stretches_.empty()) return link_slopes(link_, unknown, result);
  for (std::size_t s = 0; s < stretches_.size(); ++s) result[s] = unknown[s] / stretches_[s];
  link_slopes(link_, result, result);
}

}  // namespace eigenbayes::detail
