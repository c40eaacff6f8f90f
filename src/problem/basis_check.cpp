#include "problem/basis_check.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The norm of the whitened readings' error, which bounds the posterior's shift in sds.
constexpr double allowed_gap = 0.02;
/// A comparison that passes vouches for numbers up to this many times as far from the snapshot.
constexpr double vouched = 1.25;

}  // namespace

BasisCheck::BasisCheck(const ForwardModel& model)
    : model_(model), draws_(model.draws_for(model.map())) {
  // As large as the data show the unknowns to be.
  Matrix readings(model.map().outputs(), lanes);
  model.map().apply(draws_, readings);
  const Comm& comm = model.discretisation.grid.space;
  const double scale = std::sqrt(comm.sum(dot(model.signal(), model.signal())) /
                                 comm.sum(dot(readings.values(), readings.values())));
  for (double& value : draws_.values()) value *= std::fmin(scale, model.amplification());
}

Matrix BasisCheck::readings(const Noise& noise) const {
  FieldMap& map = model_.map();
  Matrix of_draws(map.outputs(), lanes);
  map.apply(draws_, of_draws);
  Matrix all(map.outputs(), 1 + lanes);
  all.set_column(0, model_.central_readings(map));
  copy(of_draws, all.view().col_range(1, lanes));
  noise.whiten(all);
  return all;
}

double BasisCheck::gap(const Matrix& full, const Noise& noise) const {
  if (!model_.map().use_reduced_basis(true)) return infinity;
  const Vector difference = combine(readings(noise).values(), -1, full.values());
  return std::sqrt(model_.discretisation.grid.space.sum(dot(difference, difference)));
}

bool BasisCheck::refine_at(std::span<const double> numbers, const Noise& noise) {
  const auto distance = [&](const Snapshot& snapshot) {
    double sum = 0;
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      const double size = std::abs(numbers[k]) + std::abs(snapshot.numbers[k]);
      if (size > 0) sum += std::abs(numbers[k] - snapshot.numbers[k]) / size;
    }
    return sum;
  };
  const auto is_within = [&](const Snapshot& snapshot) {
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      if (std::abs(numbers[k] - snapshot.numbers[k]) > vouched * snapshot.reach[k]) return false;
    }
    return true;
  };
  if (has_failed_ || std::ranges::any_of(snapshots_, is_within)) return false;

  FieldMap& map = model_.map();
  const bool is_set = map.set_numbers(numbers);
  if (!(map.use_reduced_basis(false) && is_set)) {
    map.use_reduced_basis(!snapshots_.empty());
    return false;
  }
  const Matrix full = readings(noise);
  if (!snapshots_.empty() && gap(full, noise) <= allowed_gap) {
    Snapshot& nearest = *std::ranges::min_element(snapshots_, {}, distance);
    for (std::size_t k = 0; k < numbers.size(); ++k)
      nearest.reach[k] = std::max(nearest.reach[k], std::abs(numbers[k] - nearest.numbers[k]));
    return false;
  }
  snapshots_.push_back({{numbers.begin(), numbers.end()}, Vector(numbers.size())});
  // Data that are too sharp for any basis get the full model throughout.
  has_failed_ = !map.enrich_reduced_basis() || !(gap(full, noise) <= allowed_gap);
  if (has_failed_) map.use_reduced_basis(false);
  return true;
}

}  // namespace eigenbayes::detail
