#include "inference/scouts.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "inference/agreement.hpp"
#include "inference/kernel.hpp"

namespace eigenbayes::detail {
namespace {

/// Together they cost a fourteenth of pCN's default warm-up.
constexpr int scout_count = 20;
constexpr int scout_steps = 140;
/// Opposite pairs of starts have these multiples of the prior's spread in turn.
constexpr std::array spreads{1.0, 2.0, 1.0, 3.0};
/// The step follows its acceptance far faster than in a chain, as a scout need not sample. These
/// factors balance at pCN's best rate of a quarter.
constexpr double growth_if_moved = 2;
constexpr double decay_if_not = 0.79;
/// Most scouts move by at most a quarter of the prior's sd, lest they desert the lighter modes.
/// Every third may leap as a chain does, and so find a narrow one.
constexpr double cautious_step = 0.03;
constexpr int scouts_per_bold_one = 3;
/// Chains cross a lower barrier with ease.
constexpr double least_barrier = 1;
/// Each one that is kept may cost a descent by differences.
constexpr std::size_t most_separated = 6;

/// For the closer look: the steps that bring a scout to its mode's usual potential, the excess at
/// which its mode is taken to be negligible, and the bisections, which straighten a valley a
/// thousandfold.
constexpr int settling_steps = 1000;
constexpr double negligible_excess = 25;
constexpr int bisections = 5;

Position middle_of(const Position& a, const Position& b) {
  Position middle(static_cast<int>(a.w.size()));
  for (std::size_t i = 0; i < a.w.size(); ++i) middle.w[i] = std::midpoint(a.w[i], b.w[i]);
  return middle;
}

}  // namespace

Scouts::Scouts(Potential& potential, std::uint64_t seed, const ProcessGrid& grid, Log& log)
    : target_(potential, Gaussian::standard(potential.dimension())),
      seed_(seed),
      grid_(grid),
      log_(log),
      walks_(scout_count) {
  const int size = potential.dimension();
  Matrix places(scout_count, size);
  Vector potentials(scout_count);
  const int at_once = target_.takes_batches() ? scout_count : grid.ensemble.size();
  for (int first = 0; first < scout_count; first += at_once) {
    log.progress(fmt::format("search for modes: {} starts", first));
    log.stopping_point();
    grid.ensemble.together([&] {
      std::map<int, Position> scouts;
      std::vector<Task<bool>> tasks;
      for (int k = first + grid.ensemble.rank(); k < std::min(first + at_once, scout_count);
           k += grid.ensemble.size()) {
        Position& scout = scouts.emplace(k, size).first->second;
        Random(seed, Purpose::mode_search, k / 2).fill_normal(scout.w);
        for (double& value : scout.w)
          value *= (k % 2 == 0 ? 1 : -1) * spreads[k / 2 % spreads.size()];
        tasks.push_back(roam(scout, scout_steps, k, k % scouts_per_bold_one == 0));
      }
      while (target_.serve()) {
      }
      for (Task<bool>& task : tasks) task.result();
      for (const auto& [k, scout] : scouts) {
        std::ranges::copy(scout.w, places.row(k).begin());
        potentials[k] = scout.value;
      }
    });
  }
  grid.ensemble.sum_in_place(places.values());
  grid.ensemble.sum_in_place(potentials);

  std::vector<int> order(scout_count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int k) { return potentials[k]; });
  std::vector<Position> kept;
  for (const int k : order) {
    Position scout(size);
    std::ranges::copy(places.row(k), scout.w.begin());
    scout.value = potentials[k];
    const auto is_apart = [&](const Position& other) {
      return barrier(scout, other) > least_barrier;
    };
    if (kept.size() == most_separated || !std::isfinite(scout.value)) break;
    if (!std::ranges::all_of(kept, is_apart)) continue;
    separated_.push_back(scout.w);
    kept.push_back(std::move(scout));
  }
}

Task<bool> Scouts::roam(Position& position, int steps, int stream, bool is_bold) {
  const SamplerTraits& pcn = traits_of(Sampler::pcn);
  const std::unique_ptr<Kernel> kernel = pcn.make_kernel(target_);
  co_await target_.evaluated(position);
  Random random(seed_, Purpose::scout, stream);
  const double longest_step = is_bold ? pcn.largest_step : cautious_step;
  double step = cautious_step;
  for (int k = 0; k < steps; ++k) {
    // Where the model fails, only a fresh draw from the prior leads out.
    const double tried = std::isfinite(position.value) ? step : pcn.largest_step;
    const Transition move = co_await kernel->advance(position, tried, random);
    if (tried == step)
      step = std::min(step * (move.moved ? growth_if_moved : decay_if_not), longest_step);
  }
  co_return true;
}

Position Scouts::walk(Vector start, int steps) {
  Position position(target_.dimension());
  position.w = std::move(start);
  Task<bool> task = roam(position, steps, walks_++, false);
  while (target_.serve()) {
  }
  task.result();
  return position;
}

/// How far Phi rises halfway between two places, above the higher.
double Scouts::barrier(const Position& a, const Position& b) {
  double highest = -std::numeric_limits<double>::infinity();
  // A third mode may lie in the very middle.
  const Position middle = middle_of(a, b);
  for (Position on_line : {middle, middle_of(a, middle), middle_of(middle, b)}) {
    target_.evaluate(on_line);
    highest = std::max(highest, on_line.value);
  }
  return agreed(grid_.world, highest - std::max(a.value, b.value));
}

// A scout from the middle falls to one side of a true barrier, which so survives every bisection.
bool Scouts::stay_apart(Position a, Position b) {
  for (int k = 0; k < bisections; ++k) {
    log_.stopping_point();
    Position middle = walk(middle_of(a, b).w, scout_steps);
    const double towards_a = barrier(a, middle);
    const double towards_b = barrier(middle, b);
    if (std::max(towards_a, towards_b) <= least_barrier) return false;
    (towards_a > towards_b ? b : a) = std::move(middle);
  }
  return true;
}

bool Scouts::disagree() {
  if (separated_.size() < 2) return false;
  const Position best = walk(separated_[0], settling_steps);
  return std::ranges::any_of(std::span(separated_).subspan(1), [&](const Vector& place) {
    const Position other = walk(place, settling_steps);
    return agreed(grid_.world, other.value < best.value + negligible_excess) &&
           stay_apart(best, other);
  });
}

}  // namespace eigenbayes::detail
