#include "inference/lattice_table.hpp"

#include <array>
#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Beyond this many numbers (400 MB), the points farthest from the present one are dropped. Those
/// of one interpolation, and one more along each axis, are always kept.
constexpr std::size_t most_entries = 50'000'000;
constexpr double least_along_an_axis = 5;

/// Of four points, at the share t of the way from the second to the third.
std::array<double, 4> cubic_weights(double t) {
  const double s = 1 - t;
  return {-t * s * s / 2, s * (1 + t - 1.5 * t * t), t * (1 + s - 1.5 * s * s), -s * t * t / 2};
}

}  // namespace

LatticeTable::LatticeTable(Function function, Vector origin, Vector steps, int reach)
    : function_(std::move(function)),
      origin_(std::move(origin)),
      steps_(std::move(steps)),
      reach_(reach) {}

const Vector& LatticeTable::at(const std::vector<int>& place) const {
  if (const auto found = known_.find(place); found != known_.end()) return found->second;
  Vector x = origin_;
  for (std::size_t k = 0; k < x.size(); ++k) x[k] += place[k] * steps_[k];
  Vector values = function_(x);
  if (static_cast<double>(known_.size()) > std::pow(least_along_an_axis, x.size()) &&
      known_.size() * values.size() > most_entries) {
    known_.erase(std::ranges::max_element(known_, {}, [&](const auto& entry) {
      int distance = 0;
      for (std::size_t k = 0; k < place.size(); ++k)
        distance += std::abs(entry.first[k] - place[k]);
      return distance;
    }));
  }
  return known_[place] = std::move(values);
}

Vector LatticeTable::operator()(std::span<const double> x) const {
  std::vector<int> first;
  std::vector<std::array<double, 4>> weights;
  for (std::size_t k = 0; k < x.size(); ++k) {
    const double place = std::fmin(std::fmax((x[k] - origin_[k]) / steps_[k], -reach_), reach_);
    first.push_back(static_cast<int>(std::floor(place)) - 1);
    weights.push_back(cubic_weights(place - std::floor(place)));
  }
  Vector sum;
  for (int corner = 0; corner < 1 << (2 * x.size()); ++corner) {
    std::vector<int> place = first;
    double weight = 1;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const int offset = (corner >> (2 * k)) % 4;
      place[k] += offset;
      weight *= weights[k][offset];
    }
    if (weight == 0) continue;
    const Vector& values = at(place);
    sum.resize(values.size());
    add_scaled(weight, values, sum);
  }
  return sum;
}

}  // namespace eigenbayes::detail
