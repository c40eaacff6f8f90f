#include "results/queries.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"
#include "priors/series.hpp"

namespace eigenbayes::detail {
namespace {

Located locate(const InverseProblem& problem, const PointList& points, Log& log) {
  return locate_all(points, problem.discretisation->mesh, problem.reach, false, log);
}

const Series& series_of(const InverseProblem& problem) {
  const Series* series = problem.unknowns.empty() ? nullptr : problem.unknowns[0].prior->series();
  if (series == nullptr) refuse("this case has no basis, which needs prior.kind = \"series\".");
  return *series;
}

/// The images of the eigenfunctions under a linear map of the first unknown's coordinates.
Matrix images_of_modes(const InverseProblem& problem, int dimension, const Partition& rows,
                       const std::function<void(ConstView z, View images)>& apply) {
  const Series& series = series_of(problem);
  constexpr int width = 2 * lanes;
  Matrix all(rows.total, series.modes);
  Matrix z(dimension, width);
  Matrix images(rows.size(), width);
  for (int first = 0; first < series.modes; first += width) {
    const int count = std::min(width, series.modes - first);
    z.set_zero();
    for (int k = 0; k < count; ++k) z(first + k, k) = 1 / series.weights.values[first + k];
    apply(z, images);
    for (int i = 0; i < rows.size(); ++i)
      std::copy_n(images.row(i).begin(), count, &all(rows.positions[i], first));
  }
  rows.comm.sum_in_place(all.values());
  return all;
}

}  // namespace

PointList listed_points(std::span<const double> coordinates, int dim) {
  if (coordinates.size() % dim != 0 ||
      !std::ranges::all_of(coordinates, [](double x) { return std::isfinite(x); }))
    refuse("points: each needs {} finite coordinates, as the mesh has.", dim);
  PointList list{"points", std::vector<Point>(coordinates.size() / dim)};
  for (int i = 0; i < list.size(); ++i) {
    std::ranges::copy(coordinates.subspan(std::size_t(i) * dim, dim), list.points[i].begin());
    list.lines.push_back(i + 1);
  }
  return list;
}

int find_field(const InverseProblem& problem, const std::string& name) {
  std::vector<std::string> names;
  for (const Unknown& unknown : problem.unknowns) {
    if (!unknown.is_on_body()) break;
    if (name.empty() || unknown.name == name) return static_cast<int>(names.size());
    names.push_back(unknown.name);
  }
  if (names.empty())
    refuse("this case has no unknown field. For the state at some points, give output.probes.");
  refuse("there is no unknown field \"{}\". Choose from: {}.", excerpt(name),
         fmt::join(names, ", "));
}

Quantity field_at(const InverseProblem& problem, int field, const PointList& points, Log& log) {
  return problem.coordinates.value().embed(
      field, problem.unknowns[field].at_points(locate(problem, points, log), Use::few));
}

Matrix modes_at(const InverseProblem& problem, const PointList& points, Log& log) {
  series_of(problem);
  const Located located = locate(problem, points, log);
  const auto map = problem.unknowns[0].latent_at(SiteList::integrated(located.sites), Use::few).map;
  return images_of_modes(problem, map->dimension(), located.entries,
                         [&](ConstView z, View images) { map->apply(z, images); });
}

Matrix forward_matrix(const InverseProblem& problem) {
  series_of(problem);
  if (!problem.model || !problem.physics->traits().is_linear || !problem.model->numbers.empty() ||
      problem.unknowns[0].link != Link::identity)
    refuse(
        "this case has no G, which needs readings that are linear in the field, and no unknown "
        "property.");
  const Partition& sensors = problem.discretisation->sensors.entries;
  if (problem.likelihood.linear) {
    const AffineMap& stored = *problem.outputs.readings.value().quantity.affine;
    return images_of_modes(problem, stored.dimension(), sensors,
                           [&](ConstView z, View images) { stored.apply(z, images); });
  }
  FieldMap& map = problem.model->map();
  const InputMap inputs = problem.model->inputs_of(map, Use::few);
  return images_of_modes(problem, inputs.dimension(), sensors, [&](ConstView z, View images) {
    Matrix changes(map.inputs(), z.cols);
    inputs.apply(z, changes);
    map.apply(changes, images);
  });
}

Results::Chains independent_draws(const InverseProblem& problem, const Posterior& posterior,
                                  int count) {
  const Recording recording = problem.outputs.recording();
  Results::Chains chains;
  int columns = 0;
  for (const Recording::Stored& stored : recording.stored) {
    chains.variables.push_back(stored.variable);
    chains.variables.back().first = std::exchange(columns, columns + stored.variable.count);
  }
  DrawSegment segment{std::vector<std::int64_t>(count), Matrix(columns, count)};
  std::iota(segment.steps.begin(), segment.steps.end(), 1);
  Matrix drawn;
  for (std::size_t k = 0; k < recording.stored.size(); ++k) {
    const auto& [variable, quantity, first_entry] = recording.stored[k];
    if (k == 0 || quantity != recording.stored[k - 1].quantity) {
      Quantity latent = *quantity;
      latent.link.reset();
      drawn = whole_draws(posterior, latent, count);
    }
    transpose(drawn.view().col_range(first_entry, variable.count),
              segment.values.view().row_range(chains.variables[k].first, variable.count));
  }
  chains.draws = in_memory(segment, 1);
  return chains;
}

}  // namespace eigenbayes::detail
