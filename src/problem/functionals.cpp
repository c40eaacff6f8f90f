#include "problem/functionals.hpp"

#include "fem/field_rule.hpp"
#include "fem/integration.hpp"

namespace eigenbayes::detail {
namespace {

/// The functionals in one quantity. Their weights are held together, each as long as a field.
constexpr std::size_t most_together = 128;

/// A quantity with the true value of each entry, if there is a truth.
struct Group {
  Quantity quantity;
  Vector truths;
};

/// offsets + weights (link(latent) - link(mean)), where a row of `weights` spans this rank's sites.
Quantity weighted_sums(const Unknown& unknown, Link link, std::span<const Site> sites,
                       const Matrix& weights, Vector offsets) {
  const Comm& comm = unknown.space.comm();
  const std::vector<int> classes = unknown.classes(sites);
  std::vector<Site> distinct;
  for (std::size_t s = 0; s < sites.size(); ++s) {
    if (classes[s] == std::ssize(distinct)) distinct.push_back(sites[s]);
  }
  const int count = weights.rows();
  Matrix merged(static_cast<int>(distinct.size()),
                link == Link::identity ? block_width(count) : count);
  for (int k = 0; k < count; ++k) {
    for (int s = 0; s < weights.cols(); ++s) merged(classes[s], k) += weights(k, s);
  }
  const std::shared_ptr<const AffineMap> latent = unknown.latent_at(distinct, Use::few);

  if (link == Link::identity) {
    Matrix slopes(latent->dimension(), merged.cols());
    latent->apply_transposed(merged, slopes);
    comm.sum_in_place(slopes.values());
    return Quantity::whole(std::make_shared<DenseMap>(transposed(slopes.view().col_range(0, count)),
                                                      std::move(offsets)));
  }
  Vector field = latent->offset();
  apply_bounded_link(link, field);
  Vector central = product(merged, field, Op::transposed);
  comm.sum_in_place(central);
  add_scaled(-1, central, offsets);
  return Quantity::whole(count, [=, rows = transposed(merged)](std::span<const double> z,
                                                               std::span<double> values) mutable {
    latent->evaluate(as_column(z), as_writable_column(field));
    apply_bounded_link(link, field);
    multiply(rows, Op::plain, field, values);
    comm.sum_in_place(values);
    add_scaled(1, offsets, values);
  });
}

Group of_field(const Unknown& unknown, Link link, const std::vector<Coefficient>& weights,
               const std::optional<Coefficient>& truth) {
  const Space& space = unknown.space;
  const FieldRule rule(space, unknown.is_continuous);
  const bool is_latent = link != unknown.link;
  const Coefficient centre = is_latent ? unknown.mean : unknown.centre();
  const Coefficient latent_truth{
      [&](const Site& site) { return invert_link(unknown.link, truth.value().at(site)); }};
  Matrix on_rule(static_cast<int>(weights.size()), static_cast<int>(rule.sites().size()));
  Vector offsets;
  Vector truths;
  for (int k = 0; k < on_rule.rows(); ++k) {
    std::ranges::copy(rule.weights_for(weights[k]), on_rule.row(k).begin());
    offsets.push_back(centre.is_zero ? 0 : integral(space, weights[k] * centre));
    if (truth) truths.push_back(integral(space, weights[k] * (is_latent ? latent_truth : *truth)));
  }
  return {weighted_sums(unknown, link, rule.sites(), on_rule, std::move(offsets)),
          std::move(truths)};
}

Group of_state(const ForwardModel& model, std::vector<Coefficient> weights, double time,
               const std::optional<Coefficient>& truth) {
  const Comm& comm = model.discretisation.grid.space;
  const auto count = static_cast<int>(weights.size());
  const std::shared_ptr<FieldMap> map =
      model.bind(model.discretisation.level, Readout::of_integrals(std::move(weights), time));
  Group group;
  if (truth) comm.sum_in_place(group.truths = model.predict_truth(*map, *truth));
  if (!model.physics.traits().is_linear) {
    group.quantity =
        Quantity::whole(count, [=, inputs = model.inputs_of(*map, Use::many)](
                                   std::span<const double> z, std::span<double> values) {
          map->evaluate(as_column(inputs(z)), as_writable_column(values));
          comm.sum_in_place(values);
        });
    return group;
  }

  // The adjoint turns each into a functional of the unknown.
  const Unknown& unknown = model.unknowns[0];
  const Coefficient centre = unknown.centre();
  Vector offsets = map->predict({&centre, 1});
  comm.sum_in_place(offsets);
  Matrix units(count, block_width(count));
  set_unit_rows(0, units);
  Matrix gradients(map->inputs(), units.cols());
  map->apply_transposed(units, gradients);
  group.quantity =
      weighted_sums(unknown, unknown.link, map->sites(0),
                    transposed(gradients.view().col_range(0, count)), std::move(offsets));
  return group;
}

}  // namespace

Functionals make_functionals(std::span<const FunctionalOptions> options, const ForwardModel& model,
                             double time, const std::optional<Coefficient>& truth) {
  const Unknown& unknown = model.unknowns[0];
  Functionals all{.entries = std::vector<Functionals::Entry>(options.size())};
  for (const Subject subject : {Subject::unknown, Subject::latent, Subject::state}) {
    for (std::size_t next = 0; next < options.size();) {
      std::vector<std::size_t> members;
      std::vector<Coefficient> weights;
      for (; next < options.size() && members.size() < most_together; ++next) {
        if (options[next].subject != subject) continue;
        members.push_back(next);
        weights.push_back(bind(options[next].weight, unknown.space.mesh().local()));
      }
      if (members.empty()) break;
      Group group =
          subject == Subject::state
              ? of_state(model, std::move(weights), time, truth)
              : of_field(unknown, subject == Subject::latent ? Link::identity : unknown.link,
                         weights, truth);
      for (int k = 0; k < std::ssize(members); ++k) {
        all.entries[members[k]] = {options[members[k]].name,
                                   static_cast<int>(all.quantities.size()), k,
                                   truth ? std::optional(group.truths[k]) : std::nullopt};
      }
      all.quantities.push_back(std::move(group.quantity));
    }
  }
  return all;
}

}  // namespace eigenbayes::detail
