#include "problem/informed_tail.hpp"

#include <fmt/format.h>

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// How much information the remainder may hold. With E its covariance in the whitened readings,
/// ignoring it moves a posterior mean by about sqrt(tr E^2 / tr E) of the remainder's sd, and the
/// log evidence by sqrt(tr E^2 / 2).
struct Negligible {
  double mean_information;  ///< tr E^2 / tr E
  double squared_norm;      ///< tr E^2
};
constexpr Negligible for_exact_methods{1e-3, 5e-3};
/// Chains have a Monte Carlo error of 0.05 sd, and pay for each direction at every step.
constexpr Negligible for_nonlinear_problems{1e-2, 5e-2};
/// With an unknown scale, the data may prove this many times as sharp as the working values say.
constexpr double sharpness_in_reserve = 30;
/// A draw that the readings hardly see is scaled up to the signal, by at most this factor.
constexpr double most_scaling = 100;

/// More than `few_read_points` get coordinates of their own only if the detail between the nodes
/// has at least this share of the noise's variance.
constexpr double notable_detail = 0.03;

/// A randomised range finder. Each round looks along some random combinations of the whitened
/// readings, and measures what is still missing on them before they are added.
class RangeFinder {
 public:
  RangeFinder(OpenPrior& prior, int unknown, const ForwardModel& model, FieldMap& map,
              Combinations weights)
      : prior_(prior),
        model_(model),
        map_(map),
        first_input_(map.first_input(unknown)),
        weights_(std::move(weights)),
        space_(model.discretisation.level.space),
        evaluation_(space_.evaluation(map_.sites(unknown))) {
    if (!model.physics.traits().is_linear || model.unknowns[unknown].link != Link::identity)
      inputs_ = model.inputs_of(map_, Use::few);
  }

  void run(Log& log, double most = infinity) {
    const Negligible limit = inputs_ ? for_nonlinear_problems : for_exact_methods;
    // A nonlinear map has other directions at each point, so one quiet round shows little.
    for (int quiet = 0; quiet < (inputs_ ? 2 : 1) && prior_.added() < most;) {
      const int round = rounds_++;
      log.progress(fmt::format("whole series: {} directions beyond the modes", prior_.added()));
      log.stopping_point();
      const int width = (round < 2 ? 2 : 4) * lanes;
      const int before = prior_.added();
      const Matrix gram =
          prior_.add_loads(loads(round, width), width * limit.mean_information / 10);
      // For normal combinations, the diagonal's mean is tr E, and the other entries' variance is
      // tr E^2.
      double trace = 0;
      double squared_norm = 0;
      for (int i = 0; i < width; ++i) {
        trace += gram(i, i) / width;
        for (int j = 0; j < i; ++j)
          squared_norm += 2 * gram(i, j) * gram(i, j) / (width * (width - 1));
      }
      const bool is_negligible =
          squared_norm <= std::min(limit.mean_information * trace, limit.squared_norm);
      quiet = is_negligible || prior_.added() == before ? quiet + 1 : 0;
      const bool is_of_data = &map_ == &model_.map();
      if ((!inputs_ && is_of_data) || prior_.added() < most_nonlinear_directions) continue;
      if (is_of_data && squared_norm > trace) {
        log.warn(fmt::format(
            "The readings see more than the {} directions of the prior that were kept beyond its "
            "modes, so the error bars may be too narrow. Give a smoother prior.",
            prior_.added()));
      }
      return;
    }
  }

 private:
  Matrix loads(int round, int width) {
    const Matrix weights = weights_(round, width);
    Vector slopes = inputs_ ? linearise(round) : Vector(map_.inputs(), 1.0);
    for (double& slope : slopes) slope *= model_.has_unknown_scales() ? sharpness_in_reserve : 1;
    Matrix gradients(map_.inputs(), width);
    map_.apply_transposed(weights, gradients);
    scale_rows(gradients, slopes);
    Matrix result(space_.size(), width);
    if (std::isfinite(space_.comm().sum(dot(gradients.values(), gradients.values()))))
      evaluation_.add_transposed(gradients.view().row_range(first_input_, evaluation_.rows()),
                                 result);
    space_.layout().sum_shared(result);
    return result;
  }

  /// Evaluates the map at a test draw. Returns the link's slopes there, scaled as the draw's
  /// readings must be to match the signal.
  Vector linearise(int number) {
    const Vector values = (*inputs_)(model_.test_draw(number));
    Vector readings = evaluate_at(map_, values);
    Vector slopes(values.size());
    inputs_->slopes(values, slopes);
    if (&map_ != &model_.map()) return slopes;
    const double scale = model_.scale_to_signal(std::move(readings), most_scaling);
    for (double& slope : slopes) slope *= scale;
    return slopes;
  }

  OpenPrior& prior_;
  const ForwardModel& model_;
  FieldMap& map_;
  int first_input_;
  Combinations weights_;
  const Space& space_;
  SparseRows evaluation_;
  int rounds_ = 0;
  std::optional<InputMap> inputs_;  ///< absent for a linear problem
};

/// Given a role, the readings of that unknown itself are left out.
Matrix whitened_combinations(const ForwardModel& model, const UnknownRole* without, int round,
                             int width) {
  const Partition& sensors = model.discretisation.sensors.entries;
  Matrix weights = model.random_combinations(Purpose::range_finder, round, width);
  for (int i = 0; i < sensors.size() && without != nullptr; ++i) {
    if (reads_itself(model.data, sensors.positions[i], *without))
      std::ranges::fill(weights.row(i), 0.0);
  }
  return weights;
}

/// No state is known much better than the mean of one sensor's readings, so outputs count as a few
/// readings that are as precise as that.
Matrix output_combinations(const ForwardModel& model, const FieldMap& map, int round, int width) {
  constexpr double counted_outputs = 10;
  const Comm& comm = model.discretisation.grid.space;
  const Measurements& data = model.data;
  const double precision = data.total_precision() / (std::ranges::max(data.sensor) + 1);
  const auto total = static_cast<double>(comm.sum(std::int64_t{map.outputs()}));
  const std::int64_t first = comm.offset(map.outputs());
  Matrix weights(map.outputs(), width);
  for (int i = 0; i < weights.rows(); ++i)
    Random(1, Purpose::range_finder, first + i, round).fill_normal(weights.row(i));
  for (double& weight : weights.values())
    weight *= std::sqrt(precision * std::min(1.0, counted_outputs / total));
  return weights;
}

/// Whether the points at which the unknown itself is read need coordinates of their own.
bool needs_detail(const ForwardModel& model, const Spectrum& spectrum, const ReadPoints& read) {
  if (std::ssize(read.points) <= few_read_points) return !read.points.empty();
  const Space& space = model.discretisation.level.space;
  const double spacing =
      std::pow(space.mesh().measure() / static_cast<double>(space.layout().total()),
               1.0 / space.mesh().dim());
  return model.has_unknown_scales() || spectrum.variance_above(spectrum.resolved_phase / spacing) >
                                           notable_detail * read.least_variance;
}

}  // namespace

void add_directions_seen(OpenPrior& prior, int unknown, const ForwardModel& model, FieldMap& map,
                         Combinations weights, int most, Log& log) {
  RangeFinder(prior, unknown, model, map, std::move(weights)).run(log, prior.added() + most);
}

void add_output_directions(OpenPrior& prior, int unknown, const TailViewers& viewers, Log& log) {
  const ForwardModel& model = viewers.model;
  for (FieldMap* map : viewers.states) {
    RangeFinder(prior, unknown, model, *map, [&](int round, int width) {
      return output_combinations(model, *map, round, width);
    }).run(log);
  }
  viewers.functionals.for_each_block(
      unknown, [&](Matrix loads) { prior.add_functionals(std::move(loads)); });
}

void add_informed_directions(OpenPrior& prior, int unknown, const TailViewers& viewers, Log& log) {
  const ForwardModel& model = viewers.model;
  const UnknownRole role = model.physics.role(unknown);
  const ReadPoints read = points_read(model.data, role);
  const bool with_detail = needs_detail(model, model.unknowns[unknown].spectrum.value(), read);
  RangeFinder of_data(prior, unknown, model, model.map(), [&](int round, int width) {
    return whitened_combinations(model, with_detail ? &role : nullptr, round, width);
  });
  for (const Vector& numbers : viewers.numbers) {
    if (model.map().set_numbers(numbers)) of_data.run(log);
  }
  model.map().set_numbers(model.numbers);
  of_data.run(log);
  add_output_directions(prior, unknown, viewers, log);
  if (with_detail) {
    const DistributedMesh& mesh = model.discretisation.mesh;
    const double reserve = model.has_unknown_scales() ? sharpness_in_reserve : 1;
    prior.add_points(
        read.points, Locator(mesh).locate(read.points, {.distance = mesh.bounds().diameter()}),
        for_exact_methods.mean_information / 10 * read.least_variance / (reserve * reserve));
  }
  log.say(fmt::format("whole series: {} directions beyond the modes", prior.added()));
  prior.close();
}

}  // namespace eigenbayes::detail
