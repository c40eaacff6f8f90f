#include "problem/unknown.hpp"

#include <map>
#include <numeric>

#include "core/random.hpp"
#include "fem/integration.hpp"
#include "priors/fourier_features.hpp"

namespace eigenbayes::detail {

std::vector<Number> named_shapes(const Covariance& covariance, const std::string& field) {
  std::vector<Number> shapes = covariance.shapes();
  for (Number& shape : shapes) shape.name.insert(0, field == "field" ? "" : field + '.');
  return shapes;
}

std::vector<std::string> UnknownOptions::shape_names() const {
  std::vector<std::string> names;
  for (const PriorOptions& field : fields) {
    for (const Number& shape : named_shapes(*field.covariance, field.name))
      names.push_back(shape.name);
  }
  return names;
}

Coefficient Unknown::centre() const {
  if (link == Link::identity) return mean;
  return compose([by = link](double latent) { return apply_link(by, latent); }, mean);
}

UnknownField Unknown::for_physics() const {
  UnknownField field{centre(), is_continuous};
  if (const HistoryPrior* in_time = history()) field.knots = in_time->process()->knots();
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

LatentValues Unknown::latent_at(const SiteList& list, Use use) const {
  return prior->at(list, values_at(space.mesh(), mean, list.sites), use);
}

Quantity Unknown::at_points(const Located& points, Use use) const {
  const std::span<const Site> sites = points.sites;
  LatentValues values =
      latent_at({sites, {0, std::ssize(sites)}, SiteList::Remainder::for_each_point}, use);
  Quantity quantity{.entries = points.entries, .affine = std::move(values.map), .link = link};
  if (!spectrum) return quantity;
  const double total =
      space.comm().sum(std::accumulate(values.remainder.begin(), values.remainder.end(), 0.0));
  Matrix features =
      fourier_features(*spectrum, total / points.entries.total, sites, values.remainder);
  quantity.remainder =
      std::make_shared<Remainder>(Remainder{std::move(values.remainder), std::move(features)});
  return quantity;
}

Quantity Unknown::on_nodes(std::span<const Site> sites, Partition entries, Use use,
                           SiteList::Remainder remainder) const {
  LatentValues values = latent_at({sites, {0, space.layout().owned()}, remainder}, use);
  Quantity quantity{.entries = std::move(entries), .affine = std::move(values.map), .link = link};
  if (!spectrum || prior->series() == nullptr) return quantity;
  values.remainder.resize(sites.size());
  const auto joint_draws = [this, all = std::vector(sites.begin(), sites.end())](
                               std::uint64_t seed, Purpose purpose, int first, int count) {
    const Matrix draws = prior->remainder_draws(seed, purpose, first, count).value();
    return transposed(space.values_at(all, draws).view().col_range(0, count));
  };
  quantity.remainder =
      std::make_shared<Remainder>(Remainder{std::move(values.remainder), {}, joint_draws});
  return quantity;
}

Vector Unknown::test_draw(int number, bool narrowed, int stream) const {
  Vector z(prior->dimension());
  Random(0, Purpose::test_field, number, std::uint64_t{2} * stream).fill_normal(z);
  const double factor = narrowed ? std::min(1.0, 1 / prior->properties().sd) : 1;
  for (double& value : z) value *= factor;
  return z;
}

}  // namespace eigenbayes::detail
