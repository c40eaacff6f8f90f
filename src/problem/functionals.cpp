#include "problem/functionals.hpp"

#include "fem/integration.hpp"
#include "problem/coordinate_map.hpp"

namespace eigenbayes::detail {
namespace {

/// The functionals in one quantity, which share a map and the evaluations of the field.
constexpr std::size_t most_together = 128;

}  // namespace

FunctionalWeights::Group FunctionalWeights::of_field(Link link,
                                                     const std::vector<Coefficient>& weights,
                                                     const std::optional<Truth>& truth) const {
  const Space& space = model_.discretisation.level.space;
  const FieldRule rule(space, unknown().is_continuous);
  const bool is_latent = link != unknown().link;
  const Coefficient centre = is_latent ? unknown().mean : unknown().centre();
  const auto to_latent = [&](double value) { return invert_link(unknown().link, value); };
  const Coefficient true_field = !truth      ? Coefficient()
                                 : is_latent ? compose(to_latent, truth->unknowns[0])
                                             : truth->unknowns[0];
  Group group{
      link, rule.sites(),
      Matrix(static_cast<int>(rule.sites().size()), block_width(static_cast<int>(weights.size())))};
  for (int k = 0; k < std::ssize(weights); ++k) {
    group.weights.set_column(k, rule.weights_for(weights[k]));
    group.offsets.push_back(centre.is_zero ? 0 : integral(space, weights[k] * centre));
    if (truth) group.truths.push_back(integral(space, weights[k] * true_field));
  }
  return group;
}

// The adjoint turns each into a functional of the unknown, exactly if the physics is linear.
FunctionalWeights::Group FunctionalWeights::of_state(std::vector<Coefficient> weights, double time,
                                                     const std::optional<Truth>& truth) const {
  const Comm& comm = model_.discretisation.level.space.comm();
  const auto count = static_cast<int>(weights.size());
  std::shared_ptr<FieldMap> map =
      model_.bind(model_.discretisation.level, Readout::of_integrals(std::move(weights), time));
  Vector truths;
  if (truth) comm.sum_in_place(truths = model_.predict_truth(*map, *truth));
  if (model_.physics.traits().states_its_unknowns) return {.truths = truths, .map = std::move(map)};
  Group group{unknown().link, map->sites(0), Matrix(map->inputs(), block_width(count)), {}, truths};
  const bool is_linear = model_.physics.traits().is_linear;
  if (is_linear || unknown().spectrum) {
    const Coefficient centre = unknown().centre();
    comm.sum_in_place(group.offsets = map->predict({&centre, 1}));
    Matrix units(count, group.weights.cols());
    set_unit_rows(0, units);
    if (!std::isnan(group.offsets[0])) map->apply_transposed(units, group.weights);
  }
  if (!is_linear) group.map = std::move(map);
  return group;
}

FunctionalWeights::FunctionalWeights(std::span<const FunctionalOptions> options,
                                     const ForwardModel& model, double time,
                                     const std::optional<Truth>& truth)
    : model_(model), entries_(options.size()) {
  for (const Subject subject : {Subject::unknown, Subject::latent, Subject::state}) {
    for (std::size_t next = 0; next < options.size();) {
      std::vector<std::size_t> members;
      std::vector<Coefficient> weights;
      for (; next < options.size() && members.size() < most_together; ++next) {
        if (options[next].subject != subject) continue;
        members.push_back(next);
        weights.push_back(
            bind(options[next].weight, model_.discretisation.level.space.mesh().local()));
      }
      if (members.empty()) break;
      const auto number = static_cast<int>(groups_.size());
      const Group& group = groups_.emplace_back(
          subject == Subject::state
              ? of_state(std::move(weights), time, truth)
              : of_field(subject == Subject::latent ? Link::identity : unknown().link, weights,
                         truth));
      for (int k = 0; k < std::ssize(members); ++k) {
        entries_[members[k]] = {options[members[k]].name, number, k,
                                truth ? std::optional(group.truths[k]) : std::nullopt};
      }
    }
  }
}

void FunctionalWeights::for_each_block(const std::function<void(Matrix)>& visit) const {
  const Space& space = model_.discretisation.level.space;
  for (const Group& group : groups_) {
    if (group.weights.cols() == 0) continue;
    Vector slopes = values_at(space.mesh(), unknown().mean, group.sites);
    apply_link(group.link, slopes);
    link_slopes(group.link, slopes, slopes);
    Matrix weights(group.weights.rows(), padded_width(group.weights.cols()));
    copy(group.weights, weights);
    scale_rows(weights, slopes);
    Matrix loads(space.size(), weights.cols());
    space.evaluation(group.sites).add_transposed(weights, loads);
    space.layout().sum_shared(loads);
    visit(std::move(loads));
  }
}

Quantity FunctionalWeights::weighted_sums(const Group& group) const {
  const Comm& comm = model_.discretisation.level.space.comm();
  const auto count = static_cast<int>(group.offsets.size());
  const std::vector<int> classes = unknown().classes(group.sites);
  std::vector<Site> distinct;
  for (std::size_t s = 0; s < classes.size(); ++s) {
    if (classes[s] == std::ssize(distinct)) distinct.push_back(group.sites[s]);
  }
  Matrix merged(static_cast<int>(distinct.size()), group.weights.cols());
  for (int s = 0; s < group.weights.rows(); ++s)
    add_scaled(1, group.weights.row(s), merged.row(classes[s]));

  SiteList list = SiteList::integrated(distinct);
  if (group.link != Link::identity) list.remainder = SiteList::Remainder::estimated;
  const LatentValues latent = unknown().latent_at(list, Use::few);
  if (group.link == Link::identity) {
    Matrix slopes(latent.map->dimension(), merged.cols());
    latent.map->apply_transposed(merged, slopes);
    comm.sum_in_place(slopes.values());
    return Quantity::whole(
        std::make_shared<DenseMap>(transposed(slopes.view().col_range(0, count)), group.offsets));
  }
  Matrix rows = transposed(merged.view().col_range(0, count));
  Vector field = latent.map->offset();
  apply_bounded_link(group.link, field);
  Vector central = product(rows, field);
  comm.sum_in_place(central);
  return Quantity::whole(count, [comm, field, map = latent.map, rows = std::move(rows),
                                 link = AveragedLink(group.link, latent.remainder),
                                 kind = group.link, offsets = combine(group.offsets, -1, central)](
                                    std::span<const double> z, std::span<double> values) mutable {
    map->evaluate(as_column(z), as_writable_column(field));
    bound_latent(kind, field);
    link.apply(field);
    multiply(rows, Op::plain, field, values);
    comm.sum_in_place(values);
    add_scaled(1, offsets, values);
  });
}

std::vector<FieldMap*> FunctionalWeights::maps() const {
  std::vector<FieldMap*> all;
  for (const Group& group : groups_) {
    if (group.weights.cols() == 0) all.push_back(group.map.get());
  }
  return all;
}

Functionals FunctionalWeights::quantities(const Coordinates& coordinates) const {
  Functionals all{.entries = entries_};
  for (const Group& group : groups_) {
    if (!group.map) {
      all.quantities.push_back(coordinates.embed(0, weighted_sums(group)));
      continue;
    }
    // Each rank reads its own part of every integral.
    Partition parts = Partition::whole(group.map->outputs());
    parts.comm = model_.discretisation.grid.space;
    all.quantities.push_back(readings_quantity(
        std::make_shared<CoordinateMap>(model_, coordinates, group.map, Use::many), parts, nullptr,
        true));
  }
  return all;
}

}  // namespace eigenbayes::detail
