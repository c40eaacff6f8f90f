#include "problem/functionals.hpp"

#include "fem/integration.hpp"

namespace eigenbayes::detail {
namespace {

/// The functionals in one quantity, which share a map and the evaluations of the field.
constexpr std::size_t most_together = 128;

}  // namespace

FunctionalWeights::Group FunctionalWeights::of_field(
    Link link, const std::vector<Coefficient>& weights,
    const std::optional<Coefficient>& truth) const {
  const Space& space = unknown_.space;
  const FieldRule rule(space, unknown_.is_continuous);
  const bool is_latent = link != unknown_.link;
  const Coefficient centre = is_latent ? unknown_.mean : unknown_.centre();
  const auto to_latent = [&](double value) { return invert_link(unknown_.link, value); };
  const Coefficient true_field = !truth      ? Coefficient()
                                 : is_latent ? compose(to_latent, *truth)
                                             : *truth;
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
FunctionalWeights::Group FunctionalWeights::of_state(
    std::vector<Coefficient> weights, double time, const std::optional<Coefficient>& truth) const {
  const Comm& comm = unknown_.space.comm();
  const auto count = static_cast<int>(weights.size());
  std::shared_ptr<FieldMap> map =
      model_.bind(model_.discretisation.level, Readout::of_integrals(std::move(weights), time));
  Group group{unknown_.link, map->sites(0), Matrix(map->inputs(), block_width(count))};
  if (truth) comm.sum_in_place(group.truths = model_.predict_truth(*map, *truth));
  const bool is_linear = model_.physics.traits().is_linear;
  if (is_linear || unknown_.spectrum) {
    const Coefficient centre = unknown_.centre();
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
                                     const std::optional<Coefficient>& truth)
    : model_(model), unknown_(model.unknowns[0]), entries_(options.size()) {
  for (const Subject subject : {Subject::unknown, Subject::latent, Subject::state}) {
    for (std::size_t next = 0; next < options.size();) {
      std::vector<std::size_t> members;
      std::vector<Coefficient> weights;
      for (; next < options.size() && members.size() < most_together; ++next) {
        if (options[next].subject != subject) continue;
        members.push_back(next);
        weights.push_back(bind(options[next].weight, unknown_.space.mesh().local()));
      }
      if (members.empty()) break;
      const auto number = static_cast<int>(groups_.size());
      const Group& group = groups_.emplace_back(
          subject == Subject::state
              ? of_state(std::move(weights), time, truth)
              : of_field(subject == Subject::latent ? Link::identity : unknown_.link, weights,
                         truth));
      for (int k = 0; k < std::ssize(members); ++k) {
        entries_[members[k]] = {options[members[k]].name, number, k,
                                truth ? std::optional(group.truths[k]) : std::nullopt};
      }
    }
  }
}

void FunctionalWeights::for_each_block(const std::function<void(Matrix)>& visit) const {
  const Space& space = unknown_.space;
  for (const Group& group : groups_) {
    Vector slopes = values_at(space.mesh(), unknown_.mean, group.sites);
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
  const Comm& comm = unknown_.space.comm();
  const auto count = static_cast<int>(group.offsets.size());
  const std::vector<int> classes = unknown_.classes(group.sites);
  std::vector<Site> distinct;
  for (std::size_t s = 0; s < classes.size(); ++s) {
    if (classes[s] == std::ssize(distinct)) distinct.push_back(group.sites[s]);
  }
  Matrix merged(static_cast<int>(distinct.size()), group.weights.cols());
  for (int s = 0; s < group.weights.rows(); ++s)
    add_scaled(1, group.weights.row(s), merged.row(classes[s]));

  SiteList list = SiteList::integrated(distinct);
  if (group.link != Link::identity) list.remainder = SiteList::Remainder::estimated;
  const LatentValues latent = unknown_.latent_at(list, Use::few);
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

Functionals FunctionalWeights::quantities() const {
  Functionals all{.entries = entries_};
  for (const Group& group : groups_) {
    if (!group.map) {
      all.quantities.push_back(weighted_sums(group));
      continue;
    }
    all.quantities.push_back(Quantity::whole(
        group.map->outputs(), [map = group.map, comm = unknown_.space.comm(),
                               inputs = model_.inputs_of(*group.map, Use::many)](
                                  std::span<const double> z, std::span<double> values) {
          map->evaluate(as_column(inputs(z)), as_writable_column(values));
          comm.sum_in_place(values);
        }));
  }
  return all;
}

}  // namespace eigenbayes::detail
