#include "physics/condensed_poisson.hpp"

#include "linalg/batches.hpp"

namespace eigenbayes::detail {
namespace {

/// With more of the unknowns on the skeleton, its denser matrix undoes the gain.
constexpr double most_skeleton_share = 2.0 / 3;
/// Of all the S_k.
constexpr double most_border_pairs = 2e6;
/// In a factorisation's multiplications: an entry of the S_k, and one of the forms.
constexpr double cost_of_a_pair = 3;
constexpr double cost_of_a_weight = 4;

}  // namespace

std::unique_ptr<CondensedPoisson> CondensedPoisson::make(const Space& space,
                                                         const RegionSystem& system,
                                                         std::span<const int> region) {
  Substructures parts(space, system.family.fixed(), region, system.transfer);
  const double widest = parts.widest_border();
  if (parts.skeleton_size == 0 ||
      parts.skeleton_size > most_skeleton_share * static_cast<double>(system.family.unknowns()) ||
      parts.border_pairs() > most_border_pairs ||
      widest * (space.size() + system.forms.rows()) > most_extension_entries)
    return nullptr;
  const Pattern skeleton = parts.skeleton_pattern();
  const double affordable = system.family.factorisation_cost() -
                            cost_of_a_pair * parts.border_pairs() -
                            cost_of_a_weight * widest * system.forms.rows();
  std::optional factor =
      BatchFactor::make(skeleton, std::vector<bool>(skeleton.rows()), parts.dissection(region),
                        std::min(affordable, most_multiplications));
  if (!factor) return nullptr;
  Condensation condensed(system, parts);
  return std::make_unique<CondensedPoisson>(std::move(condensed), std::move(parts.borders),
                                            skeleton, std::move(*factor));
}

CondensedPoisson::CondensedPoisson(Condensation condensed, Pattern borders, const Pattern& skeleton,
                                   BatchFactor factor)
    : borders_(std::move(borders)),
      factor_(std::move(factor)),
      lift_(skeleton.rows()),
      a_(regions() + 1, batch_width),
      state_(lift_ + 1 + regions(), batch_width),
      work_(state_),
      fluxes_(condensed.complements.rows(), batch_width) {
  std::ranges::fill(a_.row(regions()), 1.0);
  tabulate(condensed, skeleton);
  complements_ = std::move(condensed.complements);
  forms_ = std::move(condensed.forms);
}

void CondensedPoisson::tabulate(const Condensation& condensed, const Pattern& skeleton) {
  const std::vector<int> places = factor_.places(skeleton);
  const auto add = [&](const SparseRows& rows, int row, int node) {
    const std::span<const int> neighbours = skeleton.row(node);
    for (std::int64_t e = rows.pattern.row_start[row]; const int column : rows.pattern.row(row)) {
      const double value = rows.values[e++];
      if (column == lift_) {
        loads_.add(node, -value);
        continue;
      }
      const auto position = std::ranges::lower_bound(neighbours, column) - neighbours.begin();
      if (const int place = places[skeleton.row_start[node] + position]; place >= 0)
        entries_.add(place, value);
    }
  };
  for (int k = 0, row = 0; k < regions(); ++k) {
    for (const int node : borders_.row(k)) add(condensed.complements, row++, node);
    entries_.end_row();
    loads_.end_row();
  }
  for (int node = 0; node < lift_; ++node) {
    add(condensed.transfer, node, node);
    loads_.add(node, condensed.load[node]);
  }
  loads_.add(lift_, 1);
  entries_.end_row();
  loads_.end_row();
}

void CondensedPoisson::solve(ConstView a, View readings) {
  copy(a, a_);
  set_zero(factor_.entries());
  entries_.add_transposed(a_, factor_.entries());
  factor_.factorise();
  state_.set_zero();
  loads_.add_transposed(a_, state_);
  factor_.solve(state_);
  for (int k = 0; k < regions(); ++k) {
    for (int c = 0; c < batch_width; ++c) state_(lift_ + 1 + k, c) = 1 / a_(k, c);
  }
  forms_.apply(state_, readings);
  has_fluxes_ = false;
}

const Matrix& CondensedPoisson::fluxes() {
  if (!std::exchange(has_fluxes_, true)) complements_.apply(state_, fluxes_);
  return fluxes_;
}

// S du = -(sum of da_k S_k) u, and d(1 / a_k) = -da_k / a_k^2.
void CondensedPoisson::perturb(ConstView changes, View readings) {
  const double* flux = fluxes().data();
  work_.set_zero();
  for (int k = 0; k < regions(); ++k) {
    for (const int node : borders_.row(k)) {
      for (int c = 0; c < batch_width; ++c) work_(node, c) -= changes(k, c) * *flux++;
    }
    for (int c = 0; c < batch_width; ++c)
      work_(lift_ + 1 + k, c) = -changes(k, c) / (a_(k, c) * a_(k, c));
  }
  factor_.solve(work_);
  forms_.apply(work_, readings);
}

void CondensedPoisson::pull_back(ConstView weights, View gradients) {
  const double* flux = fluxes().data();
  work_.set_zero();
  forms_.add_transposed(weights, work_);
  factor_.solve(work_);
  for (int k = 0; k < regions(); ++k) {
    std::array<double, batch_width> sums{};
    for (const int node : borders_.row(k)) {
      const double* adjoint = &work_(node, 0);
      for (int c = 0; c < batch_width; ++c) sums[c] += adjoint[c] * *flux++;
    }
    for (int c = 0; c < batch_width; ++c)
      gradients(k, c) = -sums[c] - work_(lift_ + 1 + k, c) / (a_(k, c) * a_(k, c));
  }
}

void CondensedPoisson::in_batches(void (CondensedPoisson::*map)(ConstView, View), ConstView in,
                                  View out) {
  fill_by_batches(out, spare_[0], [&](int first, View batch) {
    (this->*map)(batch_from(in, first, spare_[1]), batch);
  });
}

void CondensedPoisson::evaluate(ConstView a, View readings) {
  in_batches(&CondensedPoisson::solve, a, readings);
}

void CondensedPoisson::apply(ConstView changes, View readings) {
  in_batches(&CondensedPoisson::perturb, changes, readings);
}

void CondensedPoisson::apply_transposed(ConstView weights, View gradients) {
  in_batches(&CondensedPoisson::pull_back, weights, gradients);
}

}  // namespace eigenbayes::detail
