#include "problem/prior_truth.hpp"

#include <map>

#include "fem/integration.hpp"

namespace eigenbayes::detail {

PriorTruth::PriorTruth(const ForwardModel& model, const Covariance& covariance,
                       std::span<const FunctionalOptions> functionals, double time,
                       const Located& points, std::uint64_t seed)
    : unknown_(model.unknowns[0]),
      sensors_(model.discretisation.sensors.entries),
      points_(points.entries),
      seed_(seed),
      finer_(model.discretisation.level.finer()),
      rule_(finer_->space, unknown_.is_continuous),
      readings_(model.bind(*finer_, model.sensors())) {
  const DistributedMesh& mesh = finer_->mesh();
  std::vector<Coefficient> of_states;
  for (const FunctionalOptions& functional : functionals) {
    const Coefficient weight = bind(functional.weight, mesh.local());
    subjects_.push_back(functional.subject);
    functional.subject == Subject::state ? of_states.push_back(weight)
                                         : weights_.push_back(rule_.weights_for(weight));
  }
  std::vector<Site> sites = rule_.sites();
  const auto append = [&](const std::vector<Site>& more) {
    sites.insert(sites.end(), more.begin(), more.end());
  };
  if (!of_states.empty()) {
    states_ = model.bind(*finer_, Readout::of_integrals(std::move(of_states), time));
    append(states_->sites(0));
  }
  const std::int64_t first_point = std::ssize(sites) + readings_->pointwise(0).begin;
  append(readings_->sites(0));
  append(points.sites);
  mean_ = values_at(mesh, unknown_.mean, sites);
  sampler_ =
      covariance.sampler(*unknown_.prior, *finer_, {sites, {first_point, std::ssize(sites)}});
}

Vector PriorTruth::latent(int number) const { return combine(mean_, 1, sampler_(seed_, number)); }

Replicate PriorTruth::draw(int number) const {
  const Comm& comm = finer_->space.comm();
  const Vector before_link = latent(number);
  Vector values = before_link;
  apply_link(unknown_.link, values);
  std::span<const double> left = std::span(values).subspan(rule_.sites().size());
  const auto read = [&](FieldMap& map) {
    Vector readings(map.outputs());
    map.evaluate(as_column(left.first(map.inputs())), as_writable_column(readings));
    left = left.subspan(map.inputs());
    return readings;
  };
  const Vector states = states_ ? read(*states_) : Vector();
  Replicate replicate{.values = sensors_.gather(read(*readings_))};
  replicate.at_points = points_.gather(left);
  auto state = states.begin();
  auto weights = weights_.begin();
  for (const Subject subject : subjects_) {
    replicate.functionals.push_back(
        subject == Subject::state
            ? *state++
            : dot(*weights++, subject == Subject::latent ? before_link : values));
  }
  comm.sum_in_place(replicate.functionals);
  return replicate;
}

Coefficient PriorTruth::field(int number) const {
  Vector values = sampler_(seed_, number);
  const Space& space = finer_->space;
  Coefficient centred;
  if (rule_.is_nodal()) {
    values.resize(space.layout().owned());
    values.resize(space.size());
    space.layout().update_ghosts(as_writable_column(values));
    centred = space.as_coefficient(values);
  } else {  // The nearest of the cell's Gauss points, which keeps the jumps.
    const std::size_t per_cell =
        rule_.sites().size() / std::max(space.mesh().local().cell_count(), 1);
    centred = {[this, values, per_cell](const Site& site) {
      const std::span<const Site> inside =
          std::span(rule_.sites()).subspan(site.cell * per_cell, per_cell);
      const auto nearest = std::ranges::min_element(
          inside, {}, [&](const Site& other) { return norm(other.x - site.x); });
      return values[&*nearest - rule_.sites().data()];
    }};
  }
  return {[this, centred](const Site& site) {
    return apply_link(unknown_.link, unknown_.mean.at(site) + centred.at(site));
  }};
}

}  // namespace eigenbayes::detail
