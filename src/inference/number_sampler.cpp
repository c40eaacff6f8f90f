#include "inference/number_sampler.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

struct Subset {
  Subset(ConstView all, std::span<const double> all_weights, std::span<const int> rows)
      : points(select_rows(all, rows)) {
    for (const int i : rows) weights.push_back(all_weights[i]);
    piece = {std::reduce(weights.begin(), weights.end()), fit_normal(points, weights)};
  }
  /// Minus the points' weighted log density under their own piece, up to a constant.
  double misfit() const {
    return piece.weight * (piece.normal.log_volume() - std::log(piece.weight));
  }

  Matrix points;
  Vector weights;
  Piece piece;
};

void divide(const Subset& set, Pieces& pieces) {
  const int size = set.points.cols();
  const double count = effective_count(set.weights);
  // Twice what the parameters of a second Gaussian would gain by chance.
  double best = set.misfit() - set.piece.weight * (0.02 + size * (size + 3) / (2 * count));
  std::vector<Subset> halves;
  for (int j = 0; j < size && count > 4 * size + 8; ++j) {
    std::vector<int> below, above;
    for (int i = 0; i < set.points.rows(); ++i)
      (set.points(i, j) < set.piece.normal.mean[j] ? below : above).push_back(i);
    if (below.empty() || above.empty()) continue;
    std::vector<Subset> trial{{set.points, set.weights, below}, {set.points, set.weights, above}};
    const double fewest =
        std::min(effective_count(trial[0].weights), effective_count(trial[1].weights));
    const double misfit = trial[0].misfit() + trial[1].misfit();
    if (fewest < 2 * size + 4 || !(misfit < best)) continue;
    best = misfit;
    halves = std::move(trial);
  }
  if (halves.empty()) pieces.push_back(set.piece);
  for (const Subset& half : halves) divide(half, pieces);
}

Normal scaled(Normal normal, double factor) {
  for (double& entry : normal.root.values()) entry *= factor;
  return normal;
}

/// Adds v v' to the covariance.
Normal stretched(Normal normal, std::span<const double> v) {
  const Vector w = product(inverse(normal.root), v, Op::transposed);
  const double factor = 1 / (1 + std::sqrt(1 + dot(w, w)));
  for (int j = 0; j < normal.root.rows(); ++j) add_scaled(factor * w[j], v, normal.root.row(j));
  return normal;
}

void add_densities(const Pieces& pieces, ConstView points, std::span<double> sums) {
  const int size = points.cols;
  for (const auto& [weight, normal] : pieces) {
    const double peak =
        weight * std::exp(-normal.log_volume()) / std::pow(2 * std::numbers::pi, size / 2.0);
    const Matrix whitener = transposed(inverse(normal.root));
    for (int i = 0; i < points.rows; ++i) {
      constexpr double beyond_reach = 120;
      double square = 0;
      for (int j = size - 1; j >= 0 && square < beyond_reach; --j) {
        double standard = 0;
        for (int k = 0; k < size; ++k) standard += whitener(j, k) * (points(i, k) - normal.mean[k]);
        square += standard * standard;
      }
      if (square < beyond_reach) sums[i] += peak * std::exp(-square / 2);
    }
  }
}

}  // namespace

Pieces fit_pieces(ConstView points, Vector weights) {
  // The heaviest weights are cut, so that a few points cannot draw a piece onto themselves.
  Vector sorted = weights;
  const auto cut = sorted.begin() + std::min(points.rows - 1, 4 * points.cols + 8);
  std::ranges::nth_element(sorted, cut, std::greater());
  for (double& weight : weights) weight = std::min(weight, *cut);

  Vector counts(points.rows);
  std::vector<int> rows;
  constexpr int most_points = 4096;
  for (const int i : resample(weights, most_points)) {
    if (counts[i] == 0) rows.push_back(i);
    counts[i] += 1.0 / most_points;
  }
  Pieces pieces;
  divide(Subset(points, counts, rows), pieces);
  return pieces;
}

/// Each piece comes with a wider copy. The heaviest is also stretched along each number, as far as
/// its prior and along its regression, to find plateaus and long tails.
Pieces ImportanceSampler::proposal(int count) const {
  // A power below 1 gives the light pieces more than their share of the points.
  constexpr double levelling = 0.75;
  const int size = space_.size();
  double total = 0;
  for (const Piece& piece : pieces_) total += std::pow(piece.weight, levelling);
  Pieces result;
  const auto add = [&](double share, Normal normal) {
    result.push_back({std::ceil(share * count), std::move(normal)});
  };
  for (const auto& [weight, normal] : pieces_) {
    const double share = std::pow(weight, levelling) / total;
    add(0.7 * share, scaled(normal, 1 + 0.15 / std::sqrt(size)));
    add(0.2 * share, scaled(normal, 1 + 1.8 / std::sqrt(size)));
  }
  const Normal& heaviest = std::ranges::max_element(pieces_, {}, &Piece::weight)->normal;
  const Matrix covariance = gram(heaviest.root);
  for (int j = 0; j < size; ++j) {
    Vector along(size);
    along[j] = 2;
    add(0.04 / size, stretched(heaviest, along));
    along = combine(Vector(size), 3 / std::sqrt(covariance(j, j)), covariance.row(j));
    add(0.06 / size, stretched(heaviest, along));
  }
  return result;
}

void ImportanceSampler::add_round(const LogFunction& log_density, int count) {
  const Pieces fresh = proposal(count);
  std::vector<Vector> drawn;
  for (const auto& [weight, normal] : fresh) {
    const Matrix points =
        normal.unwhitened(sobol_normals(static_cast<int>(weight), space_.size(), random_));
    for (int i = 0; i < points.rows(); ++i) drawn.push_back(to_vector(points.row(i)));
  }
  const Matrix batch = stacked(drawn);
  const Vector values = log_density(batch);
  Vector earlier(batch.rows());
  add_densities(used_, batch, earlier);
  used_.insert(used_.end(), fresh.begin(), fresh.end());
  points_.insert(points_.end(), drawn.begin(), drawn.end());
  log_densities_.insert(log_densities_.end(), values.begin(), values.end());
  proposed_.insert(proposed_.end(), earlier.begin(), earlier.end());
  const Matrix all = stacked(points_);
  add_densities(fresh, all, proposed_);

  const double floor = std::ranges::max(log_densities_) - 60;
  std::vector<int> kept;
  cloud_ = {};
  for (int i = 0; i < all.rows(); ++i) {
    if (!(log_densities_[i] > floor && proposed_[i] > 0)) continue;
    kept.push_back(i);
    cloud_.log_densities.push_back(log_densities_[i]);
    cloud_.weights.push_back(log_densities_[i] - std::log(proposed_[i]));
  }
  cloud_.points = select_rows(all, kept);
  cloud_.log_mass = kept.empty() ? -HUGE_VAL : normalise_logs(cloud_.weights);
  if (std::ssize(kept) < 8 * space_.size() + 16) {
    for (Piece& piece : pieces_) piece.normal = scaled(piece.normal, 0.3);
    return;
  }
  pieces_ = fit_pieces(cloud_.points, emphasised_weights(space_, cloud_));
}

double ImportanceSampler::error() const {
  if (cloud_.weights.empty()) return HUGE_VAL;
  const Matrix standard = standard_values(space_, cloud_.points, cloud_.weights);
  double worst = dot(cloud_.weights, cloud_.weights) / 2;
  for (int j = 0; j < standard.cols(); ++j) {
    double of_mean = 0;
    double of_sd = 0;
    for (int i = 0; i < standard.rows(); ++i) {
      const double y = standard(i, j);
      of_mean += std::pow(cloud_.weights[i] * y, 2);
      of_sd += std::pow(cloud_.weights[i] * (y * y - 1) / 2, 2);
    }
    worst = std::max({worst, of_mean, of_sd});
  }
  return std::sqrt(worst);
}

}  // namespace eigenbayes::detail::integrator
