#include "inference/mode_search.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/random.hpp"
#include "inference/agreement.hpp"
#include "inference/quasi_newton.hpp"

namespace eigenbayes::detail {
namespace {

/// Starts come in opposite pairs, since modes often mirror each other. Data can pull a mode far
/// into the prior's tails, so the pairs have these multiples of its spread in turn.
constexpr std::array spreads{1.0, 2.0, 1.0, 3.0};
/// A start at which the model fails moves halfway to the first mode, up to this many times.
constexpr int most_retreats = 6;

/// In standard deviations. A descent that stopped short in a curved valley would pass for a mode.
constexpr double descent_tolerance = 0.01;
/// Gauss-Newton steps usually reach the one known mode for far fewer factorisations than L-BFGS,
/// but stall in a narrow, curved valley. So a trial takes this many of L-BFGS and then of them. A
/// descent that has not arrived by then goes on where L-BFGS left off.
constexpr int first_steps_of_a_trial = 6;
constexpr int later_steps_of_a_trial = 20;
/// Differences of the objective below this are the descents' error.
constexpr double negligible_rise = 0.05;
/// A descent is looked at once it is this close above a known minimum, and again whenever it has
/// gained the factor below. Higher up it could still turn into another basin.
constexpr double bowl_height = 10;
constexpr double bowl_gain = 3;
/// A bowl's height may differ from a parabola's by this factor.
constexpr double bowl_slack = 1.5;

/// A valley is followed to this depth of bisection, which straightens it a thousandfold.
constexpr int most_bisections = 5;
/// A minimum this far above the lowest is not worth the bisections.
constexpr double relevant_height = 50;
/// Of the chord, and across it. It keeps a descent from staying at the centre of a ring.
constexpr double nudge = 0.02;

Vector between(const Vector& a, const Vector& b, double share) {
  return combine(a, share, combine(b, -1, a));
}

double distance(const Vector& a, const Vector& b) {
  const Vector gap = combine(a, -1, b);
  return std::sqrt(dot(gap, gap));
}

}  // namespace

ModeSearch::ModeSearch(Potential& potential, const Laplace& first, double crossable_barrier,
                       std::uint64_t seed, const ProcessGrid& grid, Log& log)
    : potential_(potential),
      first_(first),
      crossable_barrier_(crossable_barrier),
      seed_(seed),
      grid_(grid),
      log_(log),
      minima_{{{first.mode.z, agreed(grid.world, first.mode.objective())}}} {}

int ModeSearch::distinct() const {
  return static_cast<int>(std::ranges::count(minima_, false, &Minimum::absorbed));
}

double ModeSearch::cost_after(int batch_size) const {
  return static_cast<double>(cost_) * (dispersed_starts_ + batch_size) / dispersed_starts_;
}

double ModeSearch::objective_at(const Vector& z, const Comm& team) {
  const double value = potential_.evaluate(z, {}) + dot(z, z) / 2;
  return agreed(team, std::isfinite(value) ? value : INFINITY);
}

/// The minima that stand, the nearest first.
std::vector<int> ModeSearch::by_distance(const Vector& z, const Comm& team) const {
  std::vector<int> order;
  Vector distances;
  for (int k = 0; k < std::ssize(minima_); ++k) {
    distances.push_back(distance(z, minima_[k].lowest.z));
    if (!minima_[k].absorbed) order.push_back(k);
  }
  std::ranges::stable_sort(order, {}, [&](int k) { return distances[k]; });
  return agreed(team, std::move(order));
}

// Whether the objective is a parabola from the nearest minimum to the point. The shares are no
// simple fractions, at which evenly spaced modes would pass.
bool ModeSearch::lies_in_known_bowl(const Point& point, const Comm& team) {
  const Point& bottom = minima_[by_distance(point.z, team)[0]].lowest;
  return std::ranges::all_of(std::array{0.57, 0.29}, [&](double share) {
    const double expected = share * share * (point.objective - bottom.objective);
    const double found = objective_at(between(bottom.z, point.z, share), team) - bottom.objective;
    return found > expected / bowl_slack - negligible_rise &&
           found < expected * bowl_slack + negligible_rise;
  });
}

/// Nothing if the model fails all about the start, or if the descent stops at a known minimum.
std::optional<ModeSearch::Point> ModeSearch::descend(Vector start, bool stops_at_known,
                                                     const Comm& team) {
  bool is_known = false;
  double next_height = bowl_height;
  const Abandon abandon = [&](const Vector& z, double objective) {
    if (!stops_at_known) return false;
    const double height = objective - minima_[by_distance(z, team)[0]].lowest.objective;
    if (!(height > -negligible_rise && std::abs(height) < next_height)) return false;
    next_height = std::abs(height) / bowl_gain;
    is_known = lies_in_known_bowl({z, objective}, team);
    Vector gradient(z.size());
    if (!is_known) potential_.evaluate(z, gradient);
    return is_known;
  };
  Log silent;
  if (stops_at_known && distinct() == 1 && potential_.has_exact_hessian()) {
    const auto within = [&](int steps) -> Abandon {
      return [&, steps](const Vector& z, double objective) mutable {
        return abandon(z, objective) || --steps == 0;
      };
    };
    std::optional<Vector> near =
        quasi_newton_descent(potential_, start, first_, team, within(first_steps_of_a_trial));
    if (near && !is_known) {
      start = std::move(*near);
      find_mode(potential_, start, descent_tolerance, silent, team, within(later_steps_of_a_trial));
    }
    if (is_known) return std::nullopt;
    next_height = bowl_height;
  }
  std::optional<Vector> near;
  for (int retreat = 0; retreat <= most_retreats && !near; ++retreat) {
    near = quasi_newton_descent(potential_, start, first_, team, abandon);
    start = between(start, first_.mode.z, 0.5);
  }
  if (!near || is_known) return std::nullopt;
  PosteriorMode mode =
      find_mode(potential_, std::move(*near), descent_tolerance, silent, team, abandon);
  if (is_known) return std::nullopt;
  const double objective = agreed(team, mode.objective());
  return Point{std::move(mode.z), objective};
}

// A path that never rises above its higher end shows that end to be no minimum of its own.
double ModeSearch::highest_pass(const Point& a, const Point& b) const {
  const auto [lower, higher] = std::minmax(a.objective, b.objective);
  return std::max(higher + negligible_rise, lower + crossable_barrier_);
}

bool ModeSearch::line_has_barrier(const Point& a, const Point& b) {
  const double limit = highest_pass(a, b);
  return std::ranges::any_of(
      std::array{0.47, 0.26, 0.73, 0.12, 0.88, 0.04, 0.96},
      [&](double share) { return objective_at(between(a.z, b.z, share), grid_.world) > limit; });
}

// A straight line leaves a curved valley, such as a ring. A descent from its middle then ends on
// the valley's floor between the two, whereas from a true barrier it falls to one of them.
bool ModeSearch::are_connected(const Point& a, const Point& b, int depth) {
  if (!line_has_barrier(a, b)) return true;
  if (depth == 0) return false;
  log_.stopping_point();
  const Vector chord = combine(b.z, -1, a.z);
  const double length = std::sqrt(dot(chord, chord));
  Vector aside(chord.size());
  Random(seed_, Purpose::mode_search, 0, depth).fill_normal(aside);
  const double size = std::sqrt(dot(aside, aside));
  add_scaled(-dot(aside, chord) / (length * length), chord, aside);
  const std::optional<Point> floor =
      descend(combine(between(a.z, b.z, 0.5), nudge * length / size, aside), false, grid_.world);
  if (!floor || floor->objective > highest_pass(a, b)) return false;
  // Half of a half circle has a chord of 0.71 of the whole one's.
  constexpr double longest_part = 0.85;
  const double longer = std::max(distance(a.z, floor->z), distance(b.z, floor->z));
  return agreed(grid_.world, longer < longest_part * length) &&
         are_connected(a, *floor, depth - 1) && are_connected(*floor, b, depth - 1);
}

void ModeSearch::add(Point found) {
  double lowest = found.objective;
  for (const Minimum& known : minima_) lowest = std::min(lowest, known.lowest.objective);
  const int depth = found.objective < lowest + relevant_height ? most_bisections : 0;
  // It may join two, and in a long basin the nearest may be another basin's.
  constexpr std::size_t neighbours = 2;
  const std::vector<int> nearest = by_distance(found.z, grid_.world);
  std::vector<int> joined;
  for (const int k : std::span(nearest).first(std::min(nearest.size(), neighbours))) {
    if (are_connected(minima_[k].lowest, found, depth)) joined.push_back(k);
  }
  // The earliest stands for them all, unless another is clearly lower.
  std::ranges::sort(joined);
  joined.push_back(static_cast<int>(minima_.size()));
  minima_.push_back({std::move(found)});
  int kept = joined[0];
  for (const int k : joined) {
    if (minima_[k].lowest.objective < minima_[kept].lowest.objective - negligible_rise) kept = k;
  }
  for (const int k : joined) minima_[k].absorbed = k != kept;
  if (minima_.back().absorbed) minima_.pop_back();
}

void ModeSearch::try_starts(const std::vector<Vector>& starts) {
  const Comm& ensemble = grid_.ensemble;
  const auto count = static_cast<int>(starts.size());
  const int size = potential_.dimension();
  Matrix ends(count, size + 2);  // each z, its objective, and 1 if it is new
  potential_.count = 0;
  for (int first = 0; first < count; first += ensemble.size()) {
    log_.progress(fmt::format("search for modes: {} starts, {} found", dispersed_starts_ + first,
                              distinct()));
    log_.stopping_point();
    ensemble.together([&] {
      const int k = first + ensemble.rank();
      const std::optional<Point> end =
          k < count ? descend(starts[k], true, grid_.space) : std::nullopt;
      if (!end) return;
      std::ranges::copy(end->z, ends.row(k).begin());
      ends(k, size) = end->objective;
      ends(k, size + 1) = 1;
    });
  }
  ensemble.sum_in_place(ends.values());
  cost_ += ensemble.sum(potential_.count);
  for (int k = 0; k < count; ++k) {
    if (ends(k, size + 1) > 0) add({{&ends(k, 0), &ends(k, size)}, ends(k, size)});
  }
}

void ModeSearch::try_dispersed_starts(int batch_size) {
  std::vector<Vector> starts(batch_size, Vector(potential_.dimension()));
  for (int k = 0; k < batch_size; ++k) {
    const int pair = (dispersed_starts_ + k) / 2;
    Random(seed_, Purpose::mode_search, pair).fill_normal(starts[k]);
    for (double& value : starts[k]) value *= (k % 2 == 0 ? 1 : -1) * spreads[pair % spreads.size()];
  }
  try_starts(starts);
  dispersed_starts_ += batch_size;
}

}  // namespace eigenbayes::detail
