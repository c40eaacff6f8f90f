#include "inference/lattice_table.hpp"

#include <array>
#include <cmath>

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

LatticeTable::Values LatticeTable::at(const std::vector<int>& place) const {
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
  return known_[place] = std::make_shared<const Vector>(std::move(values));
}

Vector LatticeTable::operator()(std::span<const double> x) const {
  std::vector<int> first;
  std::vector<std::array<double, 4>> weights;
  for (std::size_t k = 0; k < x.size(); ++k) {
    const double place = std::fmin(std::fmax((x[k] - origin_[k]) / steps_[k], -reach_), reach_);
    first.push_back(static_cast<int>(std::floor(place)) - 1);
    weights.push_back(cubic_weights(place - std::floor(place)));
  }
  std::vector<std::pair<double, Values>> terms;
  for (int corner = 0; corner < 1 << (2 * x.size()); ++corner) {
    std::vector<int> place = first;
    double weight = 1;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const int offset = (corner >> (2 * k)) % 4;
      place[k] += offset;
      weight *= weights[k][offset];
    }
    if (weight != 0) terms.emplace_back(weight, at(place));
  }
  // The tables are long, and the sum is passed over once for four of them.
  while (terms.size() % 4 != 0) terms.emplace_back(0, terms[0].second);
  Vector sum(terms[0].second->size());
  for (auto term = terms.begin(); term != terms.end(); term += 4) {
    const std::array factors{term[0].first, term[1].first, term[2].first, term[3].first};
    const std::array rows{term[0].second->data(), term[1].second->data(), term[2].second->data(),
                          term[3].second->data()};
    for (std::size_t i = 0; i < sum.size(); ++i) {
      sum[i] += factors[0] * rows[0][i] + factors[1] * rows[1][i] + factors[2] * rows[2][i] +
                factors[3] * rows[3][i];
    }
  }
  return sum;
}

}  // namespace eigenbayes::detail
