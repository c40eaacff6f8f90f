#include <map>

#include "problem/functionals.hpp"

#include "fem/integration.hpp"
#include "problem/coordinate_map.hpp"
#include "problem/functional_weight.hpp"

namespace eigenbayes::detail {
namespace {

/// The functionals in one quantity, which share a map and the evaluations of the field.
constexpr std::size_t most_together = 128;

}  // namespace

FunctionalWeights::Group FunctionalWeights::of_field(const Members& members,
                                                     const std::optional<Truth>& truth) const {
  const Space& space = model_.discretisation.level.space;
  const int position = members[0]->position;
  const Unknown& unknown = model_.unknowns[position];
  const FieldRule rule(space, unknown.is_continuous);
  const Link link = members[0]->subject == Subject::latent ? Link::identity : unknown.link;
  const bool is_latent = link != unknown.link;
  const Coefficient centre = is_latent ? unknown.mean : unknown.centre();
  const auto to_latent = [&](double value) { return invert_link(unknown.link, value); };
  const Coefficient true_field = !truth      ? Coefficient()
                                 : is_latent ? compose(to_latent, truth->unknowns[position])
                                             : truth->unknowns[position];
  Group group{
      link, rule.sites(),
      Matrix(static_cast<int>(rule.sites().size()), block_width(static_cast<int>(members.size())))};
  for (int k = 0; k < std::ssize(members); ++k) {
    const Coefficient weight = body_weight(*members[k], space);
    group.weights.set_column(k, rule.weights_for(weight));
    group.offsets.push_back(centre.is_zero ? 0 : integral(space, weight * centre));
    if (truth) group.truths.push_back(integral(space, weight * true_field));
  }
  return group;
}

FunctionalWeights::Group FunctionalWeights::of_history(const Members& members,
                                                       const std::optional<Truth>& truth) const {
  const int position = members[0]->position;
  const Unknown& unknown = model_.unknowns[position];
  const Vector& knots = unknown.history()->process()->knots();
  Group group{
      unknown.link, sites_in_time(knots),
      Matrix(static_cast<int>(knots.size()), block_width(static_cast<int>(members.size())))};
  const auto at_knots = [&](const Coefficient& history) {
    return values_at(unknown.space.mesh(), history, group.sites);
  };
  const Vector centre = at_knots(unknown.centre());
  const Vector true_values = truth ? at_knots(truth->unknowns[position]) : Vector();
  for (int k = 0; k < std::ssize(members); ++k) {
    const Vector weights = knot_weights(*members[k], knots, time_);
    // Every rank has all the knots, and the ranks' sums are added.
    if (unknown.space.comm().is_root()) group.weights.set_column(k, weights);
    group.offsets.push_back(dot(weights, centre));
    if (truth) group.truths.push_back(dot(weights, true_values));
  }
  return group;
}

// The adjoint turns each into a functional of the unknown, exactly if the physics is linear.
FunctionalWeights::Group FunctionalWeights::of_state(const Members& members,
                                                     const std::optional<Truth>& truth) const {
  const Level& level = model_.discretisation.level;
  const Comm& comm = level.space.comm();
  const auto count = static_cast<int>(members.size());
  Readout readout;
  for (const FunctionalOptions* member : members)
    readout.add_integral(body_weight(*member, level.space), member->time.value_or(time_));
  std::shared_ptr<FieldMap> map = model_.bind_answers(std::move(readout));
  Vector truths;
  if (truth) comm.sum_in_place(truths = model_.predict_truth(*map, *truth));
  if (model_.physics.traits().states_its_unknowns) return {.truths = truths, .map = std::move(map)};
  const Unknown& unknown = model_.unknowns[0];
  Group group{unknown.link, map->sites(0), Matrix(map->inputs(), block_width(count)), {}, truths};
  const bool is_linear = model_.physics.traits().is_linear;
  if (is_linear || unknown.spectrum) {
    const Coefficient centre = unknown.centre();
    comm.sum_in_place(group.offsets = map->predict({&centre, 1}));
    Matrix units(count, group.weights.cols());
    set_unit_rows(0, units);
    if (!std::isnan(group.offsets[0])) map->apply_transposed(units, group.weights);
  }
  if (!is_linear) group.map = std::move(map);
  return group;
}

void FunctionalWeights::add_group(const Members& members, const std::optional<Truth>& truth) {
  const auto number = static_cast<int>(groups_.size());
  const Subject subject = members[0]->subject;
  Group& group = groups_.emplace_back(subject == Subject::state     ? of_state(members, truth)
                                      : subject == Subject::history ? of_history(members, truth)
                                                                    : of_field(members, truth));
  group.unknown = members[0]->position;
  for (int k = 0; k < std::ssize(members); ++k) {
    entries_[members[k] - options_.data()] = {
        members[k]->name, number, k, truth ? std::optional(group.truths[k]) : std::nullopt};
    if (!members[k]->limit) continue;
    group.limits.resize(members.size(), infinity);
    group.limits[k] = members[k]->strict_limit();
  }
}

FunctionalWeights::FunctionalWeights(std::span<const FunctionalOptions> options,
                                     const ForwardModel& model, double time,
                                     const std::optional<Truth>& truth)
    : model_(model),
      time_(time),
      options_(options.begin(), options.end()),
      entries_(options.size()) {
  std::map<std::pair<Subject, int>, std::vector<Members>> alike;
  for (const FunctionalOptions& functional : options_) {
    if (functional.is_extreme() || functional.subject == Subject::number) continue;
    std::vector<Members>& groups = alike[{functional.subject, functional.position}];
    if (groups.empty() || groups.back().size() == most_together) groups.emplace_back();
    groups.back().push_back(&functional);
  }
  for (const auto& [subject, groups] : alike) {
    for (const Members& members : groups) add_group(members, truth);
  }
}

void FunctionalWeights::for_each_block(int unknown,
                                       const std::function<void(Matrix)>& visit) const {
  const Space& space = model_.discretisation.level.space;
  for (const Group& group : groups_) {
    if (group.weights.cols() == 0 || group.unknown != unknown) continue;
    Vector slopes = values_at(space.mesh(), model_.unknowns[unknown].mean, group.sites);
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
  const Unknown& unknown = model_.unknowns[group.unknown];
  const std::vector<int> classes = unknown.classes(group.sites);
  std::vector<Site> distinct = one_site_of_each(group.sites, classes);
  Matrix merged(static_cast<int>(distinct.size()), group.weights.cols());
  for (int s = 0; s < group.weights.rows(); ++s)
    add_scaled(1, group.weights.row(s), merged.row(classes[s]));

  SiteList list = SiteList::integrated(distinct);
  if (group.link != Link::identity) list.remainder = SiteList::Remainder::estimated;
  const LatentValues latent = unknown.latent_at(list, Use::few);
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
    link.apply(as_writable_column(field));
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
  Functionals all{.entries = entries_, .options = options_};
  for (const Group& group : groups_) {
    if (group.map) {
      // Each rank reads its own part of every integral.
      Partition parts = Partition::whole(group.map->outputs());
      parts.comm = model_.discretisation.grid.space;
      all.quantities.push_back(readings_quantity(
          std::make_shared<CoordinateMap>(model_, coordinates, group.map, Use::many), parts,
          nullptr, true));
    } else {
      all.quantities.push_back(coordinates.embed(group.unknown, weighted_sums(group)));
    }
    all.quantities.back().limits = group.limits;
  }
  return all;
}

}  // namespace eigenbayes::detail
