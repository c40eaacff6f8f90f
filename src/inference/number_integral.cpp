#include "inference/number_integral.hpp"

#include <cmath>

#include "core/error.hpp"
#include "inference/number_sampler.hpp"
#include "inference/number_surrogate.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

/// The standard error of the means, in sds, that independent points would leave. Points on a spline
/// are cheap.
constexpr double spline_sampling_error = 0.01;
constexpr double direct_sampling_error = 0.018;
constexpr int most_spline_samples = 60000;
constexpr int round_size = 1024;
/// A spline is trusted once a batch of new points changes the density by less than this share, and
/// leaving out a point changes it nearby by less than the second.
constexpr double settled_change = 0.02;
constexpr double settled_doubt = 0.1;
constexpr int most_suspects = 6;
/// Beyond so many points a spline is dear to fit, and unlikely to settle.
int most_spline_points(int dimension) { return dimension == 1 ? 150 : dimension < 4 ? 700 : 1200; }

bool lie_apart(const Normal& a, const Normal& b) {
  Matrix covariance = gram(a.root);
  add_scaled(1, gram(b.root).values(), covariance.values());
  const Vector gap = combine(a.mean, -1, b.mean);
  return dot(gap, product(inverse(covariance), gap)) > 25;
}

/// Peaks that do not lie apart are on one ridge or plateau.
std::vector<Pieces> group(std::span<const Peak> peaks) {
  std::vector<Pieces> groups;
  for (const Peak& peak : peaks) {
    auto home = std::ranges::find_if(groups, [&](const Pieces& members) {
      return std::ranges::any_of(
          members, [&](const Piece& member) { return !lie_apart(member.normal, peak.normal); });
    });
    if (home == groups.end()) home = groups.emplace(home);
    home->push_back({std::exp(peak.log_mass - peaks[0].log_mass), peak.normal});
  }
  return groups;
}

/// The log prior at the points that are nearest to one group, and minus infinity at the others.
Vector log_prior_in_part(const Space& space, std::span<const Pieces> groups, std::size_t part,
                         ConstView points) {
  Vector result(points.rows);
  for (int i = 0; i < points.rows; ++i) result[i] = space.log_prior(points.row(i));
  if (groups.size() == 1) return result;
  const Vector own = row_squares(groups[part][0].normal.whitened(points));
  for (std::size_t other = 0; other < groups.size(); ++other) {
    if (other == part) continue;
    const Vector squares = row_squares(groups[other][0].normal.whitened(points));
    for (int i = 0; i < points.rows; ++i) {
      if (squares[i] < own[i]) result[i] = -HUGE_VAL;
    }
  }
  return result;
}

LogFunction times(const LogFunction& prior, const LogFunction& likelihood) {
  return [prior, likelihood](ConstView points) {
    Vector result = prior(points);
    std::vector<int> inside;
    for (int i = 0; i < points.rows; ++i) {
      if (result[i] > -HUGE_VAL) inside.push_back(i);
    }
    if (inside.empty()) return result;
    const Vector values = likelihood(select_rows(points, inside));
    for (std::size_t k = 0; k < inside.size(); ++k) result[inside[k]] += values[k];
    return result;
  };
}

/// Adds rounds until the error is within the tolerance, and says whether it came near.
bool sample(ImportanceSampler& sampler, const LogFunction& log_density, double tolerance,
            int most) {
  int count = round_size;
  while (true) {
    sampler.add_round(log_density, std::max(std::min(count, most - sampler.count()), 256));
    const double error = sampler.error();
    if (error <= tolerance) return true;
    if (sampler.count() >= most) return error <= 1.25 * tolerance;
    // Rounds stay small while the weights show that the proposal is poor.
    const double needed = sampler.count() * (std::pow(error / tolerance, 2) - 1);
    const double efficiency = 1 / (error * error * sampler.count());
    count = static_cast<int>(std::max<double>(
        round_size, std::min(1.1 * needed, sampler.count() * (efficiency > 0.3 ? 4 : 0.3))));
  }
}

/// The share of the cloud's mass by which another density differs from its own, tails emphasised.
double difference(const Space& space, const Cloud& cloud, const Surrogate& other) {
  const Vector values = other(cloud.points);
  const Vector weights = emphasised_weights(space, cloud);
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    sum -= weights[i] * std::expm1(-std::abs(values[i] - cloud.log_densities[i]));
  return sum;
}

/// Grows a set of evaluations about one group of peaks, until the spline through them settles.
class SplineIntegral {
 public:
  SplineIntegral(const Space& space, const LogFunction& prior, const LogFunction& likelihood,
                 Random& random)
      : space_(space), prior_(prior), likelihood_(likelihood), random_(random) {}

  /// Nothing if the spline does not settle.
  std::optional<Cloud> run(Pieces pieces, const Survey& survey);

 private:
  void evaluate(const std::vector<Vector>& points);
  void begin(const Pieces& pieces, const Survey& survey);
  Cloud with_tails_checked(Cloud cloud);

  const Space& space_;
  const LogFunction& prior_;
  const LogFunction& likelihood_;
  Random& random_;
  Evaluations known_;
};

void SplineIntegral::evaluate(const std::vector<Vector>& points) {
  const Matrix batch = stacked(points);
  known_.points.insert(known_.points.end(), points.begin(), points.end());
  std::ranges::copy(likelihood_(batch), std::back_inserter(known_.log_likelihoods));
  std::ranges::copy(prior_(batch), std::back_inserter(known_.log_priors));
}

/// Enough points under the peaks' Gaussians to fix a quadratic, and those of the search that count.
void SplineIntegral::begin(const Pieces& pieces, const Survey& survey) {
  const int size = space_.size();
  std::vector<Vector> candidates;
  Vector appeal;
  for (const Piece& piece : pieces) {
    const Matrix standard = sobol_normals(round_size / 2, size, random_);
    const Matrix points = piece.normal.unwhitened(standard);
    const Vector priors = prior_(points);
    for (int i = 0; i < points.rows(); ++i) {
      if (priors[i] == -HUGE_VAL) continue;
      candidates.push_back(to_vector(points.row(i)));
      appeal.push_back(std::exp(-dot(standard.row(i), standard.row(i)) / 8));
    }
  }
  if (candidates.empty()) return;
  const int count = Spline::Form{5, 2}.terms(size) + size + static_cast<int>(pieces.size());
  evaluate(spread_out(pieces[0].normal, stacked(candidates), appeal, {}, count));

  const double floor =
      std::ranges::max(combine(known_.log_likelihoods, 1, known_.log_priors)) - weighty_depth(size);
  for (std::size_t k = 0; k < survey.probes.size(); ++k) {
    const double prior = prior_(as_row(survey.probes[k]))[0];
    if (!(prior + survey.probe_likelihoods[k] > floor)) continue;
    known_.points.push_back(survey.probes[k]);
    known_.log_likelihoods.push_back(survey.probe_likelihoods[k]);
    known_.log_priors.push_back(prior);
  }
}

// Far out in a logarithm, one wrong swing of the spline can outweigh the whole variance. So points
// that carry much of it get the likelihood itself.
Cloud SplineIntegral::with_tails_checked(Cloud cloud) {
  constexpr double notable_share = 0.01;
  constexpr int most_rounds = 20;
  std::vector<bool> is_checked(cloud.weights.size());
  for (int round = 0; round < most_rounds; ++round) {
    std::vector<int> rows;
    for (int j = 0; j < space_.size(); ++j) {
      const Vector values = space_.values(j, cloud.points);
      const auto [mean, sd] = mean_and_sd(values, cloud.weights);
      for (int i = 0; i < std::ssize(values); ++i) {
        if (is_checked[i] ||
            !(cloud.weights[i] * std::pow((values[i] - mean) / sd, 2) > notable_share))
          continue;
        is_checked[i] = true;
        rows.push_back(i);
      }
    }
    if (rows.empty()) break;
    const Vector exact = times(prior_, likelihood_)(select_rows(cloud.points, rows));
    for (std::size_t k = 0; k < rows.size(); ++k) {
      // A point keeps a finite density, and gains little, since its proposal was made for less.
      const double change = std::clamp(exact[k] - cloud.log_densities[rows[k]], -60.0, 1.0);
      cloud.log_densities[rows[k]] += change;
      cloud.weights[rows[k]] *= std::exp(change);
    }
    cloud.log_mass += std::log(normalise(cloud.weights));
  }
  return cloud;
}

std::optional<Cloud> SplineIntegral::run(Pieces pieces, const Survey& survey) {
  const int size = space_.size();
  begin(pieces, survey);
  if (known_.points.empty() || std::ranges::max(known_.log_likelihoods) == -HUGE_VAL) return {};
  Normal frame = pieces[0].normal;
  std::optional<Surrogate> earlier;
  Cloud earlier_cloud;
  double earlier_doubt = 1;
  int suspects = 0;
  while (true) {
    const Surrogate surrogate(frame, known_, prior_);
    ImportanceSampler sampler(space_, pieces, random_);
    sampler.add_round(std::cref(surrogate), round_size);
    if (effective_count(sampler.cloud().weights) < round_size / 3.0)
      sampler.add_round(std::cref(surrogate), round_size);
    const Cloud& cloud = sampler.cloud();
    if (cloud.weights.empty()) return {};

    const Vector doubts = surrogate.doubts(cloud.points);
    const double doubt = dot(doubts, cloud.weights);
    if (earlier && doubt < settled_doubt && difference(space_, cloud, *earlier) < settled_change &&
        difference(space_, earlier_cloud, surrogate) < settled_change) {
      // More points may find mass that the checks did not see.
      const bool is_resolved =
          sample(sampler, std::cref(surrogate), spline_sampling_error, most_spline_samples);
      if (is_resolved && difference(space_, cloud, *earlier) < 2 * settled_change)
        return with_tails_checked(cloud);
    }
    const auto count = static_cast<int>(known_.points.size());
    if (count > most_spline_points(size)) return {};

    // Mass that appears beside a spline that was good is mostly a wild swing between its points.
    // A few points there show that, and the rest goes on from the earlier spline.
    const bool is_suspect = suspects < most_suspects && earlier_doubt < 2 * settled_doubt &&
                            cloud.log_mass > earlier_cloud.log_mass + 0.2;
    suspects = is_suspect ? suspects + 1 : 0;
    if (!is_suspect && effective_count(cloud.weights) > 8 * size)
      frame = fit_normal(cloud.points, cloud.weights);
    // A spline's error grows about as the fourth power of the distance from its points.
    Vector appeal = surrogate.doubts(cloud.points);  // anew, as sample() may have added points
    const Vector emphasis = emphases(space_, cloud.points, cloud.weights);
    const double top = std::ranges::max(cloud.log_densities);
    for (std::size_t i = 0; i < appeal.size(); ++i) {
      const double density = std::exp(cloud.log_densities[i] - top);
      appeal[i] = std::pow((appeal[i] + doubt + 1e-3) * emphasis[i] * density, 0.25);
    }
    const int wanted = std::max(size + 1, count / (is_suspect ? 20 : 4));
    evaluate(spread_out(frame, cloud.points, appeal, known_.points, wanted));
    if (is_suspect) continue;
    earlier = surrogate;
    earlier_cloud = cloud;
    earlier_doubt = doubt;
    pieces = sampler.pieces();
  }
}

}  // namespace

Integral integrate(const Space& space, const LogFunction& likelihood, const Survey& survey,
                   int most_samples, Random& random) {
  const std::vector<Pieces> groups = group(survey.peaks);
  Integral result;
  for (std::size_t part = 0; part < groups.size(); ++part) {
    const LogFunction prior = [&](ConstView points) {
      return log_prior_in_part(space, groups, part, points);
    };
    if (auto cloud = SplineIntegral(space, prior, likelihood, random).run(groups[part], survey)) {
      result.clouds.push_back(std::move(*cloud));
      continue;
    }
    ImportanceSampler sampler(space, groups[part], random);
    const int most = most_samples / static_cast<int>(groups.size() - part);
    if (!sample(sampler, times(prior, likelihood), direct_sampling_error, most))
      result.converged = false;
    most_samples -= sampler.count();
    if (!sampler.cloud().weights.empty()) result.clouds.push_back(sampler.cloud());
  }
  if (result.clouds.empty()) fail("the likelihood is zero or undefined all around its peak");
  std::ranges::stable_sort(result.clouds, std::greater(), &Cloud::log_mass);
  return result;
}

}  // namespace eigenbayes::detail::integrator
