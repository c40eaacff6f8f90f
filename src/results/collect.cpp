#include "results/collect.hpp"

#include <fmt/format.h>

#include <set>

#include "core/random.hpp"
#include "fem/integration.hpp"
#include "inference/chain_driver.hpp"
#include "priors/series.hpp"
#include "problem/sections.hpp"
#include "results/boundary_facets.hpp"
#include "results/collect_estimates.hpp"
#include "results/collect_extremes.hpp"
#include "results/collect_inputs.hpp"
#include "results/collect_model.hpp"
#include "results/fit_check.hpp"
#include "results/heavy_tails.hpp"
#include "results/plot_data.hpp"

namespace eigenbayes::detail {
namespace {

/// How many prior and posterior draws of the whole field are kept.
constexpr int fields_shown = 3;

void add_series(const InverseProblem& problem, const Series& series, MeshFields& fields,
                Results& results) {
  const DistributedMesh& mesh = problem.discretisation->mesh;
  Vector by_weyl;
  for (int j = 1; j <= series.modes; ++j)
    by_weyl.push_back(WeylLaw{mesh.dim(), mesh.measure()}.eigenvalue(j));
  results.arrays.push_back({"eigenvalues", problem.report.eigenvalues});
  results.arrays.push_back({"weyl_eigenvalues", by_weyl});
  results.arrays.push_back({"coefficient_prior_sd", series.weights.values});
  for (const int j :
       std::set{1, std::min(2, series.modes), std::min(3, series.modes), series.modes}) {
    Vector values = series.basis.vectors.local().column(j - 1);
    if (!series.is_on_every_group) values = problem.grid.ensemble.gather<double>(values);
    fields.on_nodes.push_back({fmt::format("eigenfunction_{}", j), std::move(values)});
  }
}

void add_prior(const InverseProblem& problem, std::uint64_t seed, MeshFields& fields,
               Results& results) {
  const Unknown& unknown = problem.unknowns[0];
  const Space& space = unknown.space;
  if (const Series* series = unknown.prior->series()) add_series(problem, *series, fields, results);
  const Matrix draws =
      unknown
          .on_nodes(space.owned_sites(), Partition::whole(space.layout().owned()), Use::few,
                    SiteList::Remainder::ignored)
          .at(standard_draws(seed, Purpose::prior_draw, fields_shown, unknown.prior->dimension()),
              {seed, Purpose::prior_draw, 0, Vector(fields_shown, 1.0)});
  for (int k = 0; k < draws.rows(); ++k)
    fields.add(space, fmt::format("prior_draw_{}", k + 1), draws.row(k));
}

/// The posterior at all the points, as the columns of a table.
Columns tabulate(const PointsOutput& output, const Posterior& posterior, double level) {
  Columns columns = tabulate(output.field, posterior, level);
  if (!output.truth.empty()) columns.emplace_back("truth", output.truth);
  for (auto& [name, values] : columns) {
    for (const int point : output.outside) values[point] = NAN;
  }
  return columns;
}

void add_probes(const PointsOutput& probes, const Posterior& posterior, double level, int dim,
                Results& results) {
  results.probes = coordinate_columns(probes.points, dim);
  for (auto& column : tabulate(probes, posterior, level))
    results.probes.push_back(std::move(column));
}

void add_sections(const PointsOutput& sections, const Posterior& posterior,
                  const InferenceOptions& options, int dim, Results& results) {
  const Columns columns = tabulate(sections, posterior, options.level);
  Matrix draws = whole_draws(posterior, sections.field, options.draws);
  const Partition& entries = sections.field.entries;
  for (int k = 0; k < draws.rows(); ++k) {
    for (const int point : sections.outside) draws(k, point) = NAN;
  }

  for (int first = 0; first < entries.total; first += points_per_section) {
    const std::string group = fmt::format("sections/{}/", first / points_per_section + 1);
    const auto points = std::span(sections.points).subspan(first, points_per_section);
    Vector distance;
    for (const Point& x : points) distance.push_back(norm(x - points[0]));
    results.arrays.push_back(named_array(group + "points", points, dim));
    results.arrays.push_back({group + "distance", distance});
    for (const auto& [name, values] : columns) {
      results.arrays.push_back(
          {group + name, {values.begin() + first, values.begin() + first + points_per_section}});
    }
    results.arrays.push_back(
        named_array(group + "draws", Matrix(draws.view().col_range(first, points_per_section))));
  }
}

/// Adds one field's maps under names with this prefix, and returns its mean.
Vector add_field_maps(const BodyOutput& body, const Posterior& posterior, const Space& space,
                      const std::string& prefix, MeshFields& fields, Log& log) {
  Marginals found = posterior.marginals(body.field, std::nullopt);
  fields.add(space, prefix + "mean", found.mean);
  fields.add(space, prefix + "sd", found.sd);
  if (body.field.link != Link::identity) {
    fields.add(space, prefix + "latent_mean", found.latent_mean);
    fields.add(space, prefix + "latent_sd", found.latent_sd);
  }
  if (posterior.chains() == nullptr) return std::move(found.mean);
  for (const auto& [name, marks] : reliability_columns(found))
    fields.add(space, prefix + name, marks);
  if (space.comm().any(!std::ranges::all_of(found.tails, &Tail::mean_reliable))) {
    log.warn(fmt::format(
        "Heavy tails make the field's mean and sd unreliable in places, which {}mean_reliable in "
        "fields.hdf marks with 0.",
        prefix));
  }
  return std::move(found.mean);
}

void add_fields(const InverseProblem& problem, const Posterior& posterior,
                const InferenceOptions& options, Log& log, Results& results) {
  const Outputs& outputs = problem.outputs;
  const Space& space = problem.discretisation->level.space;
  MeshFields fields;
  if (const auto& body = outputs.body) {
    const Vector mean = add_field_maps(*body, posterior, space, "", fields, log);
    const Matrix draws = posterior.draws(body->field, fields_shown);
    for (int k = 0; k < draws.rows(); ++k)
      fields.add(space, fmt::format("draw_{}", k + 1), draws.row(k));
    if (problem.truth) {
      fields.add(space, "truth", values_at(space.mesh(), problem.truth->unknowns[0], body->sites));
      results.summary.error = outputs.error.value().from_mean(mean);
    }
    add_prior(problem, options.seed, fields, results);
    results.texts["field_name"] = problem.unknowns[0].name;
  }
  for (const auto& [name, body, probes, truth] : outputs.further_fields) {
    const std::string prefix = name + '.';
    add_field_maps(body, posterior, space, prefix, fields, log);
    if (truth) fields.add(space, prefix + "truth", values_at(space.mesh(), *truth, body.sites));
    for (auto& [column, values] : probes ? tabulate(*probes, posterior, options.level) : Columns())
      results.probes.emplace_back(prefix + column, std::move(values));
  }
  if (outputs.state_maps) add_state_maps(*outputs.state_maps, posterior, space, fields, results);
  add_probability_maps(outputs, posterior, space, fields);
  finish_fields(problem, std::move(fields), results);
}

void add_coefficients(const Outputs& outputs, const Posterior& posterior, bool is_root,
                      Results& results) {
  if (posterior.chains() != nullptr) {
    Marginals found = posterior.marginals(outputs.coefficients, std::nullopt);
    results.arrays.push_back({"coefficient_mean", std::move(found.mean)});
    results.arrays.push_back({"coefficient_sd", std::move(found.sd)});
    return;
  }
  results.arrays.push_back({"coefficient_mean", posterior.mean(outputs.coefficients)});
  const Vector& scales = outputs.coefficient_scales;
  results.spread_covariance = posterior.spread_covariance(static_cast<int>(scales.size()));
  if (results.spread_covariance) {
    results.spread_covariance->scale_rows(scales);
    results.spread_covariance->scale_columns(scales);
    return;
  }
  std::optional<Matrix> covariance;
  if (is_root) covariance = posterior.covariance(static_cast<int>(scales.size()));
  if (!covariance) return;
  scale_rows(*covariance, scales);
  scale_columns(*covariance, scales);
  results.arrays.push_back(named_array("coefficient_covariance", *covariance));
}

}  // namespace

void finish_fields(const InverseProblem& problem, MeshFields fields, Results& results) {
  const Space& space = problem.discretisation->level.space;
  if (!problem.grid.ensemble.is_root()) return;
  if (space.mesh().dim() > 1) add_boundary(space, problem.boundary, results);
  add_model(problem, fields, results);
  results.fields = {linear_grid(space, std::move(fields)), problem.grid.space};
}

void add_maps(const InverseProblem& problem, const Posterior& posterior,
              const InferenceOptions& options, Log& log, Results& results) {
  const Outputs& outputs = problem.outputs;
  if (outputs.sections)
    add_sections(*outputs.sections, posterior, options, problem.report.dimension.value(), results);
  if (outputs.body || outputs.state_maps) add_fields(problem, posterior, options, log, results);
}

Results collect(const InverseProblem& problem, const Posterior& posterior, const Vector& values,
                const InferenceOptions& options, Log& log, bool with_maps) {
  const Outputs& outputs = problem.outputs;
  Results results{.summary = {.command = "run",
                              .problem = problem.report,
                              .posterior = posterior.report(),
                              .level = options.level}};
  Summary& summary = results.summary;
  const Measurements* data = problem.data.get();
  add_estimates(outputs, posterior, options.level, data == nullptr ? 1 : data->sigma_unit(),
                summary);
  add_extremes(problem, posterior, options, log, results);
  const int dim = problem.report.dimension.value_or(0);
  if (outputs.probes) add_probes(*outputs.probes, posterior, options.level, dim, results);
  warn_of_heavy_tails(results, log);
  if (outputs.is_brief) {
    if (const auto& error = outputs.error)
      summary.error = error->from_mean(posterior.mean(*error->of));
    return results;
  }

  const Comm& world = problem.grid.world;
  if (with_maps) add_maps(problem, posterior, options, log, results);
  if (outputs.states) add_states(*outputs.states, posterior, options.level, dim, results);
  add_histories(outputs, posterior, options.level, results);
  add_number_plots(outputs, posterior, log, results);
  if (outputs.list) {
    Marginals found = posterior.marginals(*outputs.list, std::nullopt);
    results.arrays.push_back({"mean", std::move(found.mean)});
    results.arrays.push_back({"sd", std::move(found.sd)});
  }
  if (outputs.readings) check_fit(problem, posterior, values, log, results);
  if (outputs.body || !problem.discretisation)
    add_coefficients(outputs, posterior, world.is_root(), results);
  if (!problem.discretisation && !outputs.list) {
    for (const std::string name : {"mean", "sd"})
      results.arrays.push_back({name, results.array("coefficient_" + name)});
  }
  if (const ChainResults* chains = posterior.chains()) {
    results.chains = {chains->draws, chains->variables};
    summary.problem.chosen["inference.chains"] = chains->report.chains;
    // Given as a key, the length of a warm-up that the chains chose would divide it otherwise.
    if (!chains->chose_warmup) summary.problem.chosen["inference.warmup"] = chains->report.warmup;
    world.on_root([&] { add_chain_plots(*chains, results); });
  }
  return results;
}

Results collect_prior(const InverseProblem& problem, std::uint64_t seed) {
  Results results{.summary = {.command = "basis", .problem = problem.report}};
  MeshFields fields;
  add_prior(problem, seed, fields, results);
  finish_fields(problem, std::move(fields), results);
  return results;
}

}  // namespace eigenbayes::detail
