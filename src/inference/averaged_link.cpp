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
  for (const double stretch : stretches_) inverse_stretches_.push_back(1 / stretch);
}

void AveragedLink::apply(View values) const {
  if (!shifts_.empty()) add_to_columns(shifts_, values);
  if (!stretches_.empty()) scale_rows(values, inverse_stretches_);
  apply_link(link_, values.values());
  if (!stretches_.empty()) scale_rows(values, stretches_);
}

void AveragedLink::slopes(ConstView unknown, View result) const {
  if (stretches_.empty()) return link_slopes(link_, unknown.values(), result.values());
  if (result.data != unknown.data) copy(unknown, result);
  scale_rows(result, inverse_stretches_);
  link_slopes(link_, result.values(), result.values());
}

}  // namespace eigenbayes::detail
