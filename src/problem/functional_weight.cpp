#include "problem/functional_weight.hpp"

#include <numeric>

#include "core/error.hpp"
#include "fem/integration.hpp"

namespace eigenbayes::detail {
namespace {

/// The midpoint rule takes this many times, which places a jump to a millionth of the span.
constexpr double times_in_span = 1e6;
/// An integral that is this share of the absolute value's is rounding.
constexpr double cancelled = 1e-9;

double divisor(const FunctionalOptions& functional, double integral, double size) {
  if (std::abs(integral) > cancelled * size) return integral;
  refuse(
      "{} integrates to zero, so \"{}\" has nothing to average over. Check its coordinates and "
      "their units, or leave out `average`.",
      functional.weight.origin, functional.name);
}

[[noreturn]] void refuse_span(const FunctionalOptions& functional, const char* fault, double end) {
  refuse(
      "{} {} from t = 0 to {:g}, over which \"{}\" takes its history. For a later end, give "
      "model.time.",
      functional.weight.origin, fault, end, functional.name);
}

}  // namespace

Coefficient body_weight(const FunctionalOptions& functional, const Space& space) {
  Coefficient weight = bind(functional.weight, space.mesh().local());
  if (!functional.is_average) return weight;
  const double size = l2_norm(space, weight) * std::sqrt(space.mesh().measure());
  return weight * Coefficient::constant(1 / divisor(functional, integral(space, weight), size));
}

Vector knot_weights(const FunctionalOptions& functional, const Vector& knots, double end) {
  Vector weights(knots.size());
  if (functional.time) {  // which is a knot, but for rounding
    const auto gap = [&](double knot) { return std::abs(knot - *functional.time); };
    weights[std::ranges::min_element(knots, {}, gap) - knots.begin()] = 1;
    return weights;
  }
  const Coefficient weight = function_of_time(functional.weight);
  double size = 0;
  for (std::size_t k = 0; k + 1 < knots.size() && knots[k] < end; ++k) {
    const double length = std::min(knots[k + 1], end) - knots[k];
    const auto parts = static_cast<int>(std::ceil(times_in_span * length / (end - knots[0])));
    for (int part = 0; part < parts; ++part) {
      const double since = (part + 0.5) * length / parts;
      const double piece = weight.at({0, {}, {knots[k] + since, 0, 0}}) * length / parts;
      const double share = since / (knots[k + 1] - knots[k]);
      weights[k] += (1 - share) * piece;
      weights[k + 1] += share * piece;
      size += std::abs(piece);
    }
  }
  if (size == 0) refuse_span(functional, "is zero", end);
  if (!functional.is_average) return weights;
  const double total = divisor(functional, std::reduce(weights.begin(), weights.end()), size);
  for (double& value : weights) value /= total;
  return weights;
}

void require_places(const PeakSearch& search, int values, const FunctionalOptions& functional) {
  if (!std::isnan(search(Vector(values)).value)) return;
  refuse(
      "{} is nowhere positive, so \"{}\" has no place to search. Check its coordinates and their "
      "units.",
      functional.weight.origin, functional.name);
}

PeakSearch search_knots(const FunctionalOptions& functional, const Vector& knots, double end) {
  const Coefficient weight = function_of_time(functional.weight);
  const Coefficient until_end{
      [&](const Site& site) { return site.x[0] <= end ? weight.at(site) : 0; }};
  PeakSearch search = search_sites(Comm(), sites_in_time(knots), until_end, functional.sign());
  if (std::isnan(search(knots).value)) refuse_span(functional, "is positive at no knot", end);
  return search;
}

}  // namespace eigenbayes::detail
