#include "problem/prediction_error.hpp"

#include <cmath>
#include <numeric>

#include "fem/assembly.hpp"
#include "problem/materials.hpp"

namespace eigenbayes::detail {
namespace {

/// The error allowed in each reading, as a share of its noise.
constexpr double allowed_share = 0.01;
/// A nonlinear model's mesh is paid for at every step, and its error is smooth. This much, over the
/// root of the number of readings, moves the best determined direction by as many standard
/// deviations, and others by much less.
constexpr double allowed_nonlinear_shift = 0.3;
constexpr double most_nonlinear_share = 0.05;
constexpr double linear_margin = 3;
constexpr double nonlinear_margin = 10;
/// A simulation without noise owes this share of mesh.tolerance, relative to the signal.
constexpr double simulation_share = 0.3;
/// Nothing owes a smaller relative error than this.
constexpr double finest_relative_error = 1e-7;
/// A signal that varies by less than this share of its distance from the datum counts as constant.
constexpr double constant_signal = 1e-6;
/// What rounding and time-stepping may do to a reading, relative to the reading itself, to its
/// distance from the datum, and to the state from which it decayed. No mesh reduces that.
constexpr double sum_rounding = 5e-16;
constexpr double solve_rounding = 1e-12;
constexpr double decay_rounding = 1e-11;

/// The error allowed in each listed state: this share of the noise, or by dimension of the signal.
constexpr double allowed_state_share = 0.01;
constexpr std::array state_signal_shares{1e-6, 2e-4, 3e-3};

constexpr int most_states_with_corners = 100'000;
/// The share of the signal that both degrees may miss alike.
constexpr double state_rounding = 1e-9;

constexpr int nonlinear_draws = 3;
/// A draw that the readings hardly see is scaled up by at most these factors.
constexpr double most_linear_scaling = 10;
constexpr double most_nonlinear_scaling = 100;

/// Sizes of this rank's readings over all ranks, in units of the noise.
class ReadingNorm {
 public:
  /// The noise counts as at least so large that `allowed` times it is `floor` times the signal's
  /// spread, and is above rounding.
  ReadingNorm(const ForwardModel& model, double floor, double allowed)
      : comm_(model.discretisation.grid.space),
        count_(model.data.size()),
        noise_(model.discretisation.sensors.entries.select(model.data.sigma)) {
    const auto [datum, amplitude] = model.map().baseline();
    const double centre = mean(model.signal());
    double square = 0;
    for (const double value : model.signal()) square += (value - centre) * (value - centre);
    const double spread = std::sqrt(comm_.sum(square) / count_);
    // A linear model's signal is less its offset, which holds the datum.
    const bool has_offset = model.has_offset();
    const double size = std::abs(centre - (has_offset ? 0 : datum));
    const double reading = centre + (has_offset ? mean(model.offset()) : 0);
    const double rounding = sum_rounding * std::abs(reading) +
                            solve_rounding * std::abs(reading - datum) + decay_rounding * amplitude;
    const double least =
        std::max(floor * (spread > constant_signal * size ? spread : size), rounding) / allowed;
    is_noise_ = !comm_.any(std::ranges::any_of(noise_, [&](double sd) { return sd <= least; }));
    for (double& noise : noise_)
      noise = std::max({noise, least, std::numeric_limits<double>::min()});
  }

  bool is_noise() const { return is_noise_; }

  /// The root mean square.
  double operator()(std::span<const double> values) const {
    double square = 0;
    for (std::size_t i = 0; i < values.size(); ++i) square += std::pow(values[i] / noise_[i], 2);
    return std::sqrt(comm_.sum(square) / count_);
  }

  /// The same about the mean, if there are enough readings to have one.
  double variation(Vector values) const {
    const double centre = mean(values);
    for (double& value : values) value -= count_ > 2 ? centre : 0;
    return (*this)(values);
  }

 private:
  double mean(std::span<const double> values) const {
    return comm_.sum(std::accumulate(values.begin(), values.end(), 0.0)) / count_;
  }

  Comm comm_;
  double count_;
  Vector noise_;
  bool is_noise_ = true;
};

/// The size of the readings less their datum.
double signal_size(const ForwardModel& model, const ReadingNorm& norm) {
  // Readings may vanish by symmetry, so this share of the state counts as a signal.
  constexpr double least_share = 1e-3;
  const auto [datum, amplitude] = model.map().baseline();
  Vector sizes = model.signal();
  if (model.has_offset()) add_scaled(1, model.offset(), sizes);
  for (double& size : sizes) size = std::max(std::abs(size - datum), least_share * amplitude);
  return norm(sizes);
}

Vector root_mean_squares(const Matrix& block) {
  Vector sizes = row_squares(block);
  for (double& size : sizes) size = std::sqrt(size / block.cols());
  return sizes;
}

/// The same readings from two degrees.
class Comparison {
 public:
  /// `coarse` is the model's map for `readout`.
  Comparison(const ForwardModel& model, const ReadingNorm& norm, const Level& finer,
             FieldMap& coarse, Readout readout)
      : model_(model),
        norm_(norm),
        space_(model.discretisation.level.space),
        finer_(finer),
        coarse_(coarse),
        fine_(model.bind(finer, std::move(readout))),
        indicators_(space_.mesh().local().cell_count()) {}

  double error() const { return error_; }
  const Vector& indicators() const { return indicators_; }

  void compare_truth() {
    compare(model_.predict_truth(*fine_, *model_.truth), model_.true_readings(), 1);
  }

  /// The centre, and a block of draws that are scaled to explain as much as the data show, whatever
  /// the prior's own scale.
  void compare_linear() {
    compare(model_.central_readings(*fine_), model_.offset(), 1);
    if (model_.unknowns.empty()) return;
    const auto [response, gap] = compare_draws();
    draw_scale_ = std::min(std::max(norm_(model_.signal()), 1.0) / norm_(response),
                           most_linear_scaling * model_.amplification());
    error_ = std::max(error_, draw_scale_ * norm_(gap));
    scale_changes(draw_scale_);
  }
  double draw_scale() const { return draw_scale_; }

  /// For any readout, the size of each reading's change: for the truth or else the centre, and for
  /// draws at this scale.
  Vector gaps(double scale) {
    const auto main = [&](FieldMap& map) {
      return model_.truth ? model_.predict_truth(map, *model_.truth) : model_.central_readings(map);
    };
    Vector sizes = combine(main(*fine_), -1, main(coarse_));
    const Vector of_draws = scale > 0 ? compare_draws().second : Vector(sizes.size());
    scale_changes(scale);
    for (std::size_t i = 0; i < sizes.size(); ++i)
      sizes[i] = std::hypot(sizes[i], scale * of_draws[i]);
    return sizes;
  }

  /// Each draw's relative error, at the size of the real signal.
  void compare_nonlinear(bool locate) {
    const std::array inputs{model_.inputs_of(coarse_, Use::few),
                            model_.inputs_of(*fine_, Use::few)};
    for (int draw = 0; draw < nonlinear_draws; ++draw) {
      const Vector z = model_.test_draw(draw);
      const Vector low = evaluate_at(coarse_, inputs[0](z));
      const Vector high = evaluate_at(*fine_, inputs[1](z));
      if (std::isnan(norm_(low) + norm_(high))) continue;
      const double weight = std::fmin(norm_.variation(model_.signal()) / norm_.variation(low),
                                      most_nonlinear_scaling);
      compare(high, low, weight);
      if (locate) add_indicators(weight);
    }
  }

  /// For the truth if there is one, and else the centre.
  void locate_main_solution() {
    for (FieldMap* map : {&coarse_, fine_.get()})
      model_.truth ? map->predict(model_.truth->unknowns) : model_.central_readings(*map);
    add_indicators(1);
  }

 private:
  /// The sizes of the draws' readings, and of their changes.
  std::pair<Vector, Vector> compare_draws() {
    const auto respond = [&](FieldMap& map, Matrix& changes) {
      changes = model_.draws_for(map);
      Matrix readings(map.outputs(), changes.cols());
      map.apply(changes, readings);
      return readings;
    };
    const Matrix response = respond(coarse_, coarse_changes_);
    Matrix gap = respond(*fine_, fine_changes_);
    add_scaled(-1, response.values(), gap.values());
    return {root_mean_squares(response), root_mean_squares(gap)};
  }

  void scale_changes(double scale) {
    for (Matrix* changes : {&coarse_changes_, &fine_changes_}) {
      for (double& value : changes->values()) value *= scale / std::sqrt(changes->cols());
    }
  }

  void compare(const Vector& high, const Vector& low, double weight) {
    error_ = std::max(error_, weight * norm_(combine(high, -1, low)));
  }

  /// A cell's share in the error of a reading is the product of the solution's energy error and the
  /// adjoint's. Where a map gives no adjoint, the responses to changes, which have no sources,
  /// stand in for it; without any, the solution does.
  void add_indicators(double weight) {
    const FieldMap::States low = coarse_.states(coarse_changes_);
    const FieldMap::States high = fine_->states(fine_changes_);
    const auto energies_of = [&](const Matrix& coarse, const Matrix& fine) {
      Matrix gap = finer_.space.interpolate(space_, coarse);
      add_scaled(-1, fine.values(), gap.values());
      return cell_energies(finer_.space, high.weight, gap);
    };
    const auto sum = [](std::span<const double> row) {
      return std::accumulate(row.begin(), row.end(), 0.0);
    };
    for (std::size_t k = 0; k < std::min(low.blocks.size(), high.blocks.size()); ++k) {
      const Matrix energies = energies_of(low.blocks[k], high.blocks[k]);
      const Matrix adjoints =
          low.adjoints.empty() ? Matrix() : energies_of(low.adjoints[k], high.adjoints[k]);
      for (int cell = 0; cell < energies.rows(); ++cell) {
        const std::span<const double> row = energies.row(cell);
        const double all = sum(row);
        const double adjoint = !low.adjoints.empty() ? sum(adjoints.row(cell))
                               : row.size() > 1      ? sum(row.subspan(1))
                                                     : all;
        indicators_[cell] += weight * weight * std::sqrt(adjoint * all);
      }
    }
  }

  const ForwardModel& model_;
  const ReadingNorm& norm_;
  const Space& space_;
  const Level& finer_;
  FieldMap& coarse_;
  std::unique_ptr<FieldMap> fine_;
  Matrix coarse_changes_;
  Matrix fine_changes_;
  double error_ = 0;
  double draw_scale_ = 0;
  Vector indicators_;
};

double allowed_error(const ForwardModel& model, int parameters) {
  const double count = model.data.size();
  if (model.is_simulation) return allowed_share;
  // Each value of the numbers takes a solve too, but on a line that costs nothing.
  const bool solves_often = !model.numbers.empty() && model.discretisation.mesh.dim() > 1;
  if (!model.physics.traits().is_linear || solves_often)
    return std::min(most_nonlinear_share, allowed_nonlinear_shift / std::sqrt(count));
  // Many readings of few parameters average the noise away, and the error must shrink with it.
  return allowed_share * std::sqrt(std::min(1.0, parameters / count));
}

// Readings converge like the energy's root where the solution is smooth, and like the energy itself
// near a corner. The power lies between the two.
double excess_of(double error, double allowed) { return std::pow(error / allowed, 1.5); }

bool decides(double excess, const ErrorEstimate& estimate) {
  return excess > ErrorEstimate::notable && std::max(excess, estimate.excess) > 1;
}

/// Appends each reading again at the corners of its cell. Two degrees may agree at one point by
/// chance, since the error oscillates.
Readout with_corners(Readout readout, const Mesh& mesh, int corners) {
  const auto points = static_cast<int>(readout.points.size());
  for (int form = 0; form < points; ++form) {
    const int cell = readout.points[form].cell;
    for (int v = 0; v < corners; ++v)
      readout.points.push_back({cell, mesh.reference().vertices[v], mesh.corner(cell, v)});
  }
  for (int i = 0, count = readout.size(); i < count; ++i) {
    const auto [form, time] = readout.readings[i];
    for (int v = 0; v < corners; ++v)
      readout.readings.push_back({points + form * corners + v, time});
  }
  return readout;
}

/// The target is that of a reading. In 3D it is looser, because a quenched face has a boundary
/// layer all over it.
Vector estimate_state_errors(const ForwardModel& model, const PredictionGoal& goal,
                             const ReadingNorm& norm, const Level& finer, double draw_scale,
                             ErrorEstimate& estimate) {
  const auto& [listed, rows] = goal.states.value();
  const Mesh& mesh = model.discretisation.mesh.local();
  const int corners = rows.total <= most_states_with_corners ? mesh.reference().vertex_count() : 0;
  const Readout readout = with_corners(listed, mesh, corners);
  const std::unique_ptr<FieldMap> coarse = model.bind(model.discretisation.level, readout);
  Comparison comparison(model, norm, finer, *coarse, readout);
  Vector gaps = comparison.gaps(draw_scale);
  for (int i = 0; i < listed.size(); ++i) {
    const std::span around =
        std::span(gaps).subspan(listed.size() + std::size_t(i) * corners, corners);
    if (corners > 0) gaps[i] = std::max(gaps[i], std::sqrt(dot(around, around) / corners));
    // An initial state is read as it is, with its own remainder.
    if (model.physics.traits().has_time && listed.readings[i].time == 0) gaps[i] = 0;
  }
  gaps = rows.gather(gaps);
  const double noise = 1 / norm(Vector(model.signal().size(), 1.0));
  const double signal = noise * signal_size(model, norm);
  const double allowed =
      std::max(allowed_state_share * noise,
               signal * state_signal_shares[model.discretisation.mesh.dim() - 1]);
  const double excess = excess_of(std::ranges::max(gaps), allowed);
  if (goal.can_refine && decides(excess, estimate)) comparison.locate_main_solution();
  estimate.include(excess, comparison.indicators(), model.discretisation.grid.space);
  for (double& gap : gaps) gap = gap == 0 ? 0 : std::hypot(gap, state_rounding * signal);
  return gaps;
}

}  // namespace

PredictionError estimate_prediction_error(const ForwardModel& model, const PredictionGoal& goal,
                                          ErrorEstimate& estimate) {
  const bool is_linear = model.physics.traits().is_linear;
  const bool has_prior = !model.is_simulation;
  PredictionError result{.allowed = allowed_error(model, goal.parameters),
                         .margin = is_linear ? linear_margin : nonlinear_margin};
  estimate_material_error(model, goal.tolerance, estimate);
  const ReadingNorm norm(
      model, has_prior ? finest_relative_error : simulation_share * goal.tolerance, result.allowed);
  const std::unique_ptr<Level> finer = model.discretisation.level.finer();
  double draw_scale = 0;
  {
    Comparison comparison(model, norm, *finer, model.map(), model.sensors());
    if (model.truth) comparison.compare_truth();
    if (has_prior && is_linear) comparison.compare_linear();
    if (has_prior && !is_linear) comparison.compare_nonlinear(goal.can_refine);
    result.value = comparison.error();
    result.share_of_signal = result.value / signal_size(model, norm);
    result.is_in_noise = norm.is_noise();
    const double excess = excess_of(result.value, result.allowed);
    if (goal.can_refine && decides(excess, estimate) && (is_linear || model.truth))
      comparison.locate_main_solution();
    estimate.include(excess, comparison.indicators(), model.discretisation.grid.space);
    draw_scale = comparison.draw_scale();
  }
  if (goal.states)
    result.of_states = estimate_state_errors(model, goal, norm, *finer, draw_scale, estimate);
  return result;
}

}  // namespace eigenbayes::detail
