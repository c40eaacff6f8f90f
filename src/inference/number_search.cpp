#include "inference/number_search.hpp"

#include <cmath>
#include <numbers>

#include "core/error.hpp"
#include "inference/number_climb.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

/// A peak whose mass is this many log units below the heaviest one's is dropped.
constexpr double negligible = 12;

struct Start {
  Vector point;
  double log_likelihood;
  double rank;  ///< the lowest is tried first
};

class Search {
 public:
  Search(const Space& space, const LogFunction& likelihood)
      : space_(space), likelihood_(likelihood) {}

  Survey survey;

  /// Climbs from `start`, or from dispersed points if the likelihood fails there.
  void find_first(const Vector& start, Random& random);
  /// Evaluates rows of z, and ranks them by their height.
  std::vector<Start> probe(ConstView z);
  /// Climbs from the first `count` starts by rank.
  void climb(std::vector<Start> starts, int count);
  /// Points that hint at another peak, on lines through the best one.
  std::vector<Start> scan();
  /// Whether the likelihood leaves the best peak as wide as the prior.
  bool is_flat() const;

 private:
  bool is_known(const Climb& climb) const;
  void record(const Climb& climb);

  const Space& space_;
  const LogFunction& likelihood_;
};

std::vector<Start> Search::probe(ConstView z) {
  std::vector<Vector> points(z.rows);
  for (int i = 0; i < z.rows; ++i) points[i] = space_.from_z(z.row(i));
  const Vector values = likelihood_(stacked(points));
  std::vector<Start> starts;
  for (int i = 0; i < z.rows; ++i) {
    starts.push_back({points[i], values[i], -height(space_, points[i], values[i])});
    if (values[i] == -HUGE_VAL) continue;
    survey.probes.push_back(points[i]);
    survey.probe_likelihoods.push_back(rounded(values[i], likelihood_step));
  }
  return starts;
}

void Search::climb(std::vector<Start> starts, int count) {
  std::ranges::stable_sort(starts, {}, &Start::rank);
  std::vector<Climb> climbs;
  for (const Start& start : starts) {
    if (std::ssize(climbs) < count && start.log_likelihood > -HUGE_VAL)
      climbs.emplace_back(space_, start.point, start.log_likelihood);
  }
  while (!climbs.empty()) {
    std::vector<Vector> points;
    for (const Climb& climb : climbs)
      points.insert(points.end(), climb.wanted().begin(), climb.wanted().end());
    const Vector values = likelihood_(stacked(points));
    std::size_t used = 0;
    for (Climb& climb : climbs) {
      const std::size_t wanted = climb.wanted().size();
      climb.advance(std::span(values).subspan(used, wanted));
      used += wanted;
      if (climb.wanted().empty() && !is_known(climb)) record(climb);
    }
    std::erase_if(climbs,
                  [&](const Climb& climb) { return climb.wanted().empty() || is_known(climb); });
  }
}

/// A climb is in a known peak's bowl if it is near, and as far down as that peak's Gaussian says.
bool Search::is_known(const Climb& climb) const {
  const Vector& point = climb.normal().mean;
  return std::ranges::any_of(survey.peaks, [&](const Peak& peak) {
    const double expected = row_squares(peak.normal.whitened(as_row(point)))[0] / 2;
    const double depth = height(space_, peak.normal.mean, peak.log_likelihood) - climb.height();
    const Vector gap = combine(space_.to_z(point), -1, space_.to_z(peak.normal.mean));
    if (expected < 1) return depth > -1;
    return dot(gap, gap) < 0.25 && std::abs(depth / expected - 1) < 0.15;
  });
}

void Search::record(const Climb& climb) {
  Normal normal = climb.normal();
  const double log_mass = climb.log_likelihood() + space_.log_prior(normal.mean) +
                          normal.log_volume() + space_.size() * std::log(2 * std::numbers::pi) / 2;
  normal.make_triangular();
  const Vector precisions = row_squares(inverse(normal.root));
  for (int j = 0; j < space_.size(); ++j) {
    // Some hundredths of the sd that the number has when the others are known.
    const double step = std::ldexp(1.0, std::ilogb(0.05 / std::sqrt(precisions[j])));
    normal.mean[j] = rounded(normal.mean[j], step);
    for (int k = 0; k <= j; ++k) normal.root(k, j) = rounded(normal.root(k, j), step);
  }
  if (space_.log_prior(normal.mean) == -HUGE_VAL) normal.mean = climb.normal().mean;
  survey.peaks.push_back({normal, climb.log_likelihood(), rounded(log_mass, 0.125)});
  std::ranges::stable_sort(survey.peaks, std::greater(), &Peak::log_mass);
}

std::vector<Start> Search::scan() {
  const Peak best = survey.peaks[0];
  const Vector centre = space_.to_z(best.normal.mean);
  const double top = height(space_, best.normal.mean, best.log_likelihood);
  constexpr std::array shares{0.15, 0.45, 1.0};
  std::vector<Vector> z;
  for (int j = 0; j < space_.size(); ++j) {
    for (const double side : {-1, 1}) {
      const double end = side * std::max(space_.number(j).prior.is_uniform() ? 2 : 3,
                                         static_cast<int>(side * centre[j] + 1.5));
      for (const double share : shares) {
        z.push_back(centre);
        z.back()[j] = std::lerp(centre[j], end, share);
      }
    }
  }
  std::vector<Start> starts = probe(stacked(z));
  std::vector<Start> hints;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const double depth = top + starts[i].rank;
    const double before = i % shares.size() == 0 ? 0 : top + starts[i - 1].rank;
    if (depth < before - 0.1) hints.push_back({starts[i].point, starts[i].log_likelihood, depth});
  }
  return hints;
}

bool Search::is_flat() const {
  const Normal& normal = survey.peaks[0].normal;
  double log_ratio = normal.log_volume();
  for (const double entry : space_.stretch(normal.mean).curvature) log_ratio += std::log(entry) / 2;
  return log_ratio > -0.5;
}

Matrix dispersed(int count, int dimension, Random& random) {
  Matrix z = sobol_normals(count, dimension, random);
  for (double& value : z.values()) value = 3.5 * std::tanh(value / 2.2);
  return z;
}

void Search::find_first(const Vector& start, Random& random) {
  const int size = space_.size();
  climb(probe(as_row(start)), 1);
  for (int count = 16 * size; survey.peaks.empty(); count *= 4) {
    if (count > 256 * size) {
      fail(
          "the likelihood is zero or undefined at every value of the unknown numbers that was "
          "tried. Check that their priors allow values for which the model can be solved");
    }
    climb(probe(dispersed(count, size, random)), 2);
  }
}

}  // namespace

Peak find_peak(const Space& space, const LogFunction& likelihood, const Vector& start,
               Random& random) {
  Search search(space, likelihood);
  search.find_first(start, random);
  return search.survey.peaks[0];
}

Survey find_peaks(const Space& space, const LogFunction& likelihood, const Vector& start,
                  int extra_starts, Random& random) {
  const int size = space.size();
  Search search(space, likelihood);
  std::vector<Peak>& peaks = search.survey.peaks;
  search.find_first(start, random);
  if (search.is_flat()) search.climb(search.probe(dispersed(8 * size, size, random)), 1);
  if (extra_starts > 0) {
    // Starts that lead to no new peak leave no trace, so their count does not change the result.
    const std::size_t before = search.survey.probes.size();
    search.climb(search.probe(dispersed(extra_starts, size, random)), extra_starts);
    search.survey.probes.resize(before);
    search.survey.probe_likelihoods.resize(before);
  }
  for (int round = 0; round < 4; ++round) {
    const double before = peaks[0].log_mass;
    search.climb(search.scan(), 2);
    if (peaks[0].log_mass < before + 3) break;
  }
  const double least = peaks[0].log_mass - negligible;
  std::erase_if(peaks, [&](const Peak& peak) { return peak.log_mass < least; });
  return std::move(search.survey);
}

}  // namespace eigenbayes::detail::integrator
