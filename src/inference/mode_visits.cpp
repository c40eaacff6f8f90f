#include "inference/mode_visits.hpp"

#include <cmath>
#include <numeric>

#include "inference/diagnostics.hpp"

namespace eigenbayes::detail {
namespace {

/// A distant mode holds most of the variance however light it is, so the sd is only as good as the
/// count of its visits. They must number this share of the target ESS.
constexpr double visits_per_ess = 0.25;
/// But no run lengthens by more than this factor for a mode's sake.
constexpr double most_lengthening = 25;
/// With fewer visits the draws' share is mere noise, and Laplace's weight stands in.
constexpr double telling_visits = 10;

}  // namespace

ModeVisits count_visits(const KeptDraws& draws, int column, const Atlas& atlas, double ess,
                        const Comm& world) {
  enum Figure { share, rhat, effective, figures };
  const Matrix found =
      reduce_columns(draws, {column}, figures * atlas.size(), world,
                     [&](int /*column*/, ConstView modes, std::span<double> result) {
                       for (int k = 0; k < atlas.size(); ++k, result = result.subspan(figures)) {
                         Matrix inside(modes);
                         for (double& value : inside.values()) value = value == k ? 1 : 0;
                         const std::span<const double> all = inside.values();
                         result[share] = std::accumulate(all.begin(), all.end(), 0.0) /
                                         static_cast<double>(all.size());
                         result[rhat] = scale_reduction(split_chains(inside));
                         result[effective] = effective_size(split_chains(inside));
                       }
                     });

  ModeVisits visits;
  for (int k = 0; k < atlas.size(); ++k) {
    const std::span<const double> own = found.row(0).subspan(std::size_t{figures} * k);
    visits.shares.push_back(own[share]);
    visits.rhat_max = std::fmax(visits.rhat_max, own[rhat]);
    visits.ess_min = std::fmin(visits.ess_min, own[effective]);
    if (own[share] == 1) continue;
    const double seen = std::fmax(own[effective] * own[share], 0);
    const double weight =
        seen < telling_visits ? std::max(own[share], atlas.weight(k)) : own[share];
    const double needed = ess * std::min(visits_per_ess, most_lengthening * weight);
    // One visit by chance says nothing of a mode so light that none is due.
    if (most_lengthening * ess * atlas.weight(k) < 1 && seen < telling_visits) continue;
    visits.shortfall = std::max(visits.shortfall, needed / std::max(seen, 0.5));
  }
  return visits;
}

}  // namespace eigenbayes::detail
