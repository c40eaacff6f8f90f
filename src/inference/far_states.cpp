#include "inference/far_states.hpp"

#include <cmath>
#include <numeric>

namespace eigenbayes::detail {
namespace {

/// In prior standard deviations. The square of a log-normal variable of latent sd 2 has most of
/// its mean there.
constexpr double far_coordinate = 4;
/// Even a value of 10^8 standard deviations would add nothing at a lower probability.
constexpr double least_probability = 1e-16;
/// The ratios of a shift vary by many decades from draw to draw. After this many draws, it is
/// pursued only if it is neither out of the question nor common enough for the chains to meet.
constexpr int first_draws = 4;
constexpr double hopeless_ratio = 1e-20;
constexpr double common_ratio = 1e-5;
/// In the draws' standard deviations. What lies closer is for the draws to judge.
constexpr double least_gap = 10;
/// A gap below this share of the mean is rounding.
constexpr double rounding = 1e-9;
/// The multiple of the draws' variance at which their sd is too small by half.
constexpr double spoiling_variance = 3;

}  // namespace

void FarStates::add_mode(Vector z, double weight) {
  states_.push_back({std::move(z), weight, false});
}

void FarStates::add_shifts(Potential& potential, const std::vector<PlainState>& draws,
                           int coordinates, int at_once, const ProcessGrid& grid, Log& log) {
  Vector best(2 * static_cast<std::size_t>(coordinates));
  std::vector<int> shifts(best.size());
  std::iota(shifts.begin(), shifts.end(), 0);
  for (int d = 0; d < std::ssize(draws) && !shifts.empty(); ++d) {
    const PlainState& draw = draws[d];
    log.stopping_point();
    const auto shifted = [&](int k) {
      Vector z = draw.z;
      z[k / 2] = (k % 2 == 0 ? 1 : -1) * far_coordinate * draw.prior;
      return z;
    };
    Vector ratios(shifts.size());
    grid.ensemble.together([&] {
      const Range mine = grid.ensemble.share(std::ssize(shifts));
      Matrix points(1 + mine.size(), potential.dimension());
      for (int k = 0; k < points.rows(); ++k)
        std::ranges::copy(k == 0 ? draw.z : shifted(shifts[mine.begin + k - 1]),
                          points.row(k).begin());
      Vector values(points.rows());
      for (int first = 0; first < points.rows(); first += at_once) {
        const int count = std::min(at_once, points.rows() - first);
        potential.evaluate_batch(points.view().row_range(first, count),
                                 std::span(values).subspan(first, count), {nullptr, count, 0, 0});
      }
      const Vector squares = row_squares(points);
      for (int k = 1; k < points.rows(); ++k) {
        ratios[mine.begin + k - 1] =
            std::exp((values[0] - values[k]) / (draw.noise * draw.noise) +
                     (squares[0] - squares[k]) / (2 * draw.prior * draw.prior));
      }
    });
    grid.ensemble.sum_in_place(ratios);
    grid.world.broadcast_in_place(ratios);
    for (int k = 0; k < std::ssize(ratios); ++k) {
      if (!std::isfinite(ratios[k])) continue;
      const double probability = ratios[k] / static_cast<double>(draws.size());
      if (probability > least_probability)
        states_.push_back({shifted(shifts[k]), probability, true});
      best[shifts[k]] = std::max(best[shifts[k]], ratios[k]);
    }
    if (d + 1 == first_draws)
      std::erase_if(shifts,
                    [&](int k) { return best[k] < hopeless_ratio || best[k] > common_ratio; });
  }
}

void FarStates::mark(const Quantity& quantity, Marginals& marginals) const {
  Vector values(marginals.mean.size());
  marginals.tails.resize(values.size());
  for (const auto& [z, probability, is_in_tail] : states_) {
    quantity.evaluate_latent(z, values);
    quantity.apply_link(values);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const double gap = std::abs(values[k] - marginals.mean[k]);
      const double standard = gap / marginals.sd[k];
      if (!(std::isfinite(standard) && standard > least_gap &&
            gap > rounding * std::abs(marginals.mean[k])))
        continue;
      if (probability * standard * standard < spoiling_variance) continue;
      marginals.tails[k].sd_reliable = false;
      if (is_in_tail) marginals.tails[k].mean_reliable = false;
    }
  }
}

}  // namespace eigenbayes::detail
