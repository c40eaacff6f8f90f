#include "problem/unknown.hpp"

#include <map>
#include <numeric>

#include "core/random.hpp"
#include "fem/integration.hpp"

namespace eigenbayes::detail {

Coefficient Unknown::centre() const {
  if (link == Link::identity) return mean;
  return {[latent = mean, by = link](const Site& site) { return apply_link(by, latent.at(site)); },
          mean.constant_by_region};
}

UnknownField Unknown::for_physics() const {
  UnknownField field{centre(), is_continuous};
  if (!prior->properties().is_continuous)
    field.classes = [this](std::span<const Site> sites) { return classes(sites); };
  return field;
}

std::vector<int> Unknown::classes(std::span<const Site> sites) const {
  std::vector<int> numbers(sites.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  if (prior->properties().is_continuous) return numbers;
  const Vector means = values_at(space.mesh(), mean, sites);
  std::map<std::pair<int, double>, int> seen;
  for (std::size_t s = 0; s < sites.size(); ++s) {
    const std::pair key{prior->piece_at(sites[s]).value_or(numbers[s]), means[s]};
    numbers[s] = seen.try_emplace(key, static_cast<int>(seen.size())).first->second;
  }
  return numbers;
}

std::shared_ptr<const AffineMap> Unknown::latent_at(std::span<const Site> sites, Use use) const {
  return prior->at(sites, values_at(space.mesh(), mean, sites), use);
}

Quantity Unknown::at(std::span<const Site> sites, Partition entries, Use use) const {
  return {.entries = std::move(entries), .affine = latent_at(sites, use), .link = link};
}

Vector Unknown::test_draw(int number, bool narrowed) const {
  Vector z(prior->dimension());
  Random(0, Purpose::test_field, number).fill_normal(z);
  const double factor = narrowed ? std::min(1.0, 1 / prior->properties().sd) : 1;
  for (double& value : z) value *= factor;
  return z;
}

}  // namespace eigenbayes::detail
