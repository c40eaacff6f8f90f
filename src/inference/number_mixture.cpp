#include "inference/number_mixture.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "core/statistics.hpp"
#include "inference/diagnostics.hpp"
#include "inference/mixture.hpp"

namespace eigenbayes::detail {
namespace {

/// Below this ratio of the variance between the nodes to that within them, their Gaussians overlap
/// enough to stand for all the values between.
constexpr double overlapping = 0.2;
/// Otherwise the values between are gathered into so many Gaussians for each mode.
constexpr int bins = 64;
/// This many standard deviations from the mean, the gaps between the nodes make no difference.
constexpr double out_of_reach = 6;

/// One entry's distribution, as weighted Gaussians.
struct Gaussians {
  Vector weights, means, variances;

  double mean() const { return dot(weights, means); }
  double within() const { return dot(weights, variances); }
  double between() const {
    const double centre = mean();
    double sum = 0;
    for (std::size_t c = 0; c < means.size(); ++c)
      sum += weights[c] * (means[c] - centre) * (means[c] - centre);
    return sum;
  }
  double sd() const { return std::sqrt(within() + between()); }

  double quantile(double probability) const {
    // The search begins at the component that holds the quantile, in case there are gaps.
    const double radius = normal_quantile(probability);
    std::vector<std::pair<double, double>> own;
    own.reserve(means.size());
    for (std::size_t c = 0; c < means.size(); ++c)
      own.emplace_back(means[c] + radius * std::sqrt(variances[c]), weights[c]);
    std::ranges::sort(own);
    std::size_t c = 0;
    for (double left = probability; c + 1 < own.size() && left > own[c].second; ++c)
      left -= own[c].second;
    return mixture_quantile(weights, means, variances, probability, own[c].first, sd());
  }
};

/// Adds one mode, as a histogram of the means at the points between its nodes. Each bar becomes a
/// Gaussian, and together they have the nodes' mean and variance.
void add_spread(const Gaussians& nodes, double share, ConstView spread, Gaussians& result) {
  const double centre = nodes.mean();
  const double between = nodes.between();
  const double within = nodes.within();
  Vector deviations = nodes.means;
  for (double& value : deviations) value -= centre;
  Vector sds = nodes.variances;
  for (double& value : sds) value = std::sqrt(value);
  const Vector means = product(spread, deviations);
  sds = product(spread, sds);

  const auto [least, most] = std::ranges::minmax(means);
  const double width = (most - least) / bins;
  std::array<std::array<double, 3>, bins> sums{};
  for (int i = 0; i < spread.rows; ++i) {
    auto& sum =
        sums[width > 0 ? std::min(static_cast<int>((means[i] - least) / width), bins - 1) : 0];
    sum[0] += 1;
    sum[1] += means[i];
    sum[2] += sds[i] * sds[i];
  }
  Gaussians bars;
  for (const auto& [count, mean, variance] : sums) {
    if (count == 0) continue;
    bars.weights.push_back(count / spread.rows);
    bars.means.push_back(mean / count);
    bars.variances.push_back(variance / count);
  }
  const double blur = width * width / 6;  // twice a bar's own variance, which smooths the steps
  const double stretch = width > 0 ? std::sqrt(between / (bars.between() + blur)) : 0;
  const double shift = bars.mean();
  const double widening = within > 0 && bars.within() > 0 ? within / bars.within() : 0;
  for (std::size_t c = 0; c < bars.weights.size(); ++c) {
    result.weights.push_back(share * bars.weights[c]);
    result.means.push_back(centre + stretch * (bars.means[c] - shift));
    result.variances.push_back(widening * bars.variances[c] + stretch * stretch * blur);
  }
}

/// The nodes' Gaussians, with the gaps between them filled where they are too narrow to overlap.
Gaussians filled(const Gaussians& nodes, std::span<const Matrix> spreads) {
  Gaussians result;
  int first = 0;
  for (const Matrix& spread : spreads) {
    const auto part = [&](const Vector& all) {
      return Vector(all.begin() + first, all.begin() + first + spread.cols());
    };
    Gaussians mode{part(nodes.weights), part(nodes.means), part(nodes.variances)};
    first += spread.cols();
    const double share = integrator::normalise(mode.weights);
    if (mode.between() > overlapping * mode.within()) {
      add_spread(mode, share, spread, result);
      continue;
    }
    for (const double weight : mode.weights) result.weights.push_back(share * weight);
    std::ranges::copy(mode.means, std::back_inserter(result.means));
    std::ranges::copy(mode.variances, std::back_inserter(result.variances));
  }
  const double floor = std::pow(1e-4 * nodes.sd(), 2);
  for (double& variance : result.variances) variance = std::max(variance, floor);
  return result;
}

/// A component's marginals travel as the rows of a table, and then the draws behind them,
/// whether it has latent moments, and its link.
enum Row : std::uint8_t {
  mean_row,
  sd_row,
  lower_row,
  upper_row,
  median_row,
  latent_mean_row,
  latent_sd_row,
  above_row
};

Vector pack(const Marginals& found, Link link) {
  const bool is_latent = !found.latent_mean.empty();
  Vector all;
  for (const Vector* row : {&found.mean, &found.sd, &found.lower, &found.upper, &found.median,
                            is_latent ? &found.latent_mean : &found.mean,
                            is_latent ? &found.latent_sd : &found.sd, &found.above}) {
    const std::size_t end = all.size() + found.mean.size();
    all.insert(all.end(), row->begin(), row->end());
    all.resize(end);
  }
  all.push_back(found.independent_draws);
  all.push_back(is_latent ? 1 : 0);
  all.push_back(static_cast<double>(link));
  return all;
}

/// The probability that a number exceeds a limit, by bisection on its quantiles.
double number_above(const NumberQuadrature& quadrature, int number, double limit) {
  constexpr int bisections = 30;
  double low = 0;
  double high = 1;
  for (int k = 0; k < bisections; ++k) {
    const double below = std::midpoint(low, high);
    const Estimate ends = quadrature.estimate(number, std::abs(2 * below - 1));
    ((k == 0 ? ends.median : below < 0.5 ? ends.lower : ends.upper) <= limit ? low : high) = below;
  }
  return high == 1 ? 0 : 1 - low;
}

}  // namespace

NumberMixture::NumberMixture(Parts parts, PosteriorReport report) : parts_(std::move(parts)) {
  report_ = std::move(report);
}

std::vector<Vector> NumberMixture::at_nodes(const Quantity& quantity,
                                            const std::function<Vector(int, const Quantity&)>& work,
                                            const std::function<bool(int)>& is_wanted) const {
  // The groups must go through a map together if they share its rows.
  const auto& map = quantity.reduction ? quantity.reduction->inner.affine : quantity.affine;
  const DenseMap* dense = !quantity.given && map ? map->as_dense() : nullptr;
  const Comm groups = dense != nullptr && dense->ensemble().size() > 1 ? Comm() : parts_.ensemble;
  std::vector<Vector> results(nodes());
  groups.together([&] {
    for (int node = groups.rank(); node < nodes(); node += groups.size()) {
      if (is_wanted && !is_wanted(node)) continue;
      Vector values;
      for (std::size_t k = 0; k < parts_.numbers.size(); ++k)
        values.push_back(parts_.numbers[k].prior.value(parts_.nodes.z.row(node)[k]));
      results[node] =
          quantity.given ? work(node, quantity.for_numbers(values)) : work(node, quantity);
    }
  });
  for (int node = 0; node < nodes(); ++node) groups.broadcast(results[node], node % groups.size());
  return results;
}

Marginals NumberMixture::marginals(const Quantity& quantity, std::optional<double> level) const {
  const int size = quantity.entries.size();
  if (quantity.number) {
    const Estimate found = parts_.quadrature->estimate(*quantity.number, level.value_or(0));
    Marginals result{.mean = Vector(size, found.mean), .sd = Vector(size, found.sd)};
    result.latent_mean = result.mean;
    result.latent_sd = result.sd;
    for (const double limit : quantity.limits)
      result.above.push_back(number_above(*parts_.quadrature, *quantity.number, limit));
    if (level) result.lower.assign(size, found.lower);
    if (level) result.upper.assign(size, found.upper);
    if (level) result.median.assign(size, found.median);
    return result;
  }
  if (parts_.numbers.empty())
    return parts_.components[0]->marginals(quantity.for_numbers({}), level);

  const std::vector<Vector> tables = at_nodes(quantity, [&](int node, const Quantity& fixed) {
    return pack(parts_.components[node]->marginals(fixed, level),
                fixed.link.value_or(Link::identity));
  });
  const bool is_latent = tables[0].end()[-2] > 0;
  const auto link = static_cast<Link>(static_cast<int>(tables[0].back()));
  const Vector& weights = parts_.nodes.weights;
  Marginals result{.independent_draws = static_cast<int>(tables[0].end()[-3])};
  for (int k = 0; k < size; ++k) {
    const auto across = [&](Row row) {
      Vector values;
      values.reserve(tables.size());
      for (const Vector& table : tables) values.push_back(table[row * size + k]);
      return values;
    };
    const auto gaussians = [&](Row means, Row sds) {
      Gaussians found{weights, across(means), across(sds)};
      for (double& value : found.variances) value *= value;
      return found;
    };
    const Gaussians linked = gaussians(mean_row, sd_row);
    const Gaussians latent = gaussians(latent_mean_row, latent_sd_row);
    result.mean.push_back(linked.mean());
    result.sd.push_back(linked.sd());
    if (is_latent) result.latent_mean.push_back(latent.mean());
    if (is_latent) result.latent_sd.push_back(latent.sd());
    const bool varies = latent.sd() > 0 && std::isfinite(latent.sd());
    if (!quantity.limits.empty()) {
      double& above = result.above.emplace_back(std::min(dot(weights, across(above_row)), 1.0));
      if (varies && latent.between() > overlapping * latent.within() &&
          std::abs(latent.mean() - quantity.limits[k]) < out_of_reach * latent.sd()) {
        const Gaussians smooth = filled(latent, parts_.nodes.spreads);
        above =
            mixture_exceedance(smooth.weights, smooth.means, smooth.variances, quantity.limits[k]);
      }
    }
    if (!level) continue;

    const Gaussians smooth = varies ? filled(latent, parts_.nodes.spreads) : latent;
    for (const Row row : {lower_row, upper_row, median_row}) {
      const double probability = (1 + (row == lower_row   ? -*level
                                       : row == upper_row ? *level
                                                          : 0)) /
                                 2;
      double end = varies ? smooth.quantile(probability) : latent.mean();
      if (varies && !is_latent) {
        // The components are not Gaussian. A skew moves a quantile by the third moment over the
        // variance (Cornish and Fisher), so their own shifts count by their share of the variance.
        const double shift = dot(weights, across(row)) - latent.mean() -
                             normal_quantile(probability) * dot(weights, across(sd_row));
        end += shift * latent.within() / std::pow(latent.sd(), 2);
        // A mixture's quantile lies between those of its components.
        const auto [least, most] = std::ranges::minmax(across(row));
        if (latent.between() <= overlapping * latent.within()) end = std::clamp(end, least, most);
      }
      (row == lower_row   ? result.lower
       : row == upper_row ? result.upper
                          : result.median)
          .push_back(end);
    }
  }
  for (Vector* quantiles : {&result.lower, &result.upper, &result.median})
    apply_bounded_link(is_latent ? link : Link::identity, *quantiles);
  return result;
}

Matrix NumberMixture::draws(const Quantity& quantity, int count) const {
  const int size = quantity.entries.size();
  Matrix result(count, size);
  if (quantity.number) {
    const Matrix z = parts_.quadrature->draws(count, parts_.seed);
    const NumberPrior& prior = parts_.numbers[*quantity.number].prior;
    for (int i = 0; i < count; ++i)
      std::ranges::fill(result.row(i), prior.value(z(i, *quantity.number)));
    return result;
  }
  std::vector<std::vector<int>> rows(nodes());
  for (int i = 0; i < count; ++i) {
    Random random(parts_.seed, Purpose::posterior_draw, i, component_draw);
    rows[random.choose(parts_.nodes.weights)].push_back(i);
  }
  const auto draw = [&](int node, const Quantity& fixed) {
    const Matrix part = parts_.components[node]->draws(fixed, static_cast<int>(rows[node].size()));
    return Vector(part.values().begin(), part.values().end());
  };
  const std::vector<Vector> found =
      at_nodes(quantity, draw, [&](int node) { return !rows[node].empty(); });
  for (int node = 0; node < nodes(); ++node) {
    auto from = found[node].begin();
    for (const int row : rows[node]) {
      std::copy_n(from, size, result.row(row).begin());
      from += size;
    }
  }
  if (quantity.reduction && nodes() > 1) fill_gaps(quantity, rows, result);
  return result;
}

// Where the numbers all but decide a value, its draws gather in a lump for each node. The lumps'
// centres are replaced, in their order, by the quantiles of the values between the nodes.
void NumberMixture::fill_gaps(const Quantity& quantity, const std::vector<std::vector<int>>& rows,
                              Matrix& draws) const {
  Gaussians centres{parts_.nodes.weights, {}, Vector(nodes())};
  const auto centre = [&](int node, const Quantity& fixed) {
    return parts_.components[node]->mean(fixed);
  };
  for (const Vector& found : at_nodes(quantity, centre)) centres.means.push_back(found[0]);
  const double total = std::pow(moments_of(draws.column(0)).sd, 2);
  if (!(centres.between() > overlapping * (total - centres.between()) && centres.between() > 0))
    return;

  const Gaussians smooth = filled(centres, parts_.nodes.spreads);
  std::vector<int> order(nodes());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int node) { return centres.means[node]; });
  int rank = 0;
  for (const int node : order) {
    for (const int row : rows[node])
      draws(row, 0) += smooth.quantile((rank++ + 0.5) / draws.rows()) - centres.means[node];
  }
}

Vector NumberMixture::mean(const Quantity& quantity) const {
  if (quantity.number) return marginals(quantity, std::nullopt).mean;
  const std::vector<Vector> means = at_nodes(quantity, [&](int node, const Quantity& fixed) {
    return parts_.components[node]->mean(fixed);
  });
  Vector result(quantity.entries.size());
  for (int node = 0; node < nodes(); ++node)
    add_scaled(parts_.nodes.weights[node], means[node], result);
  return result;
}

// The mean of the components' covariances, plus the covariance of their means.
std::optional<Matrix> NumberMixture::covariance(int count) const {
  const Vector& weights = parts_.nodes.weights;
  const Quantity leading =
      Quantity::whole(std::make_shared<LeadingCoordinates>(parts_.dimension, Vector(count, 1)));
  Matrix result(count, count);
  Matrix means(nodes(), count);
  for (int node = 0; node < nodes(); ++node) {
    const std::optional<Matrix> own = parts_.components[node]->covariance(count);
    if (!own) return std::nullopt;
    add_scaled(weights[node], own->values(), result.values());
    std::ranges::copy(parts_.components[node]->mean(leading), means.row(node).begin());
  }
  const Vector centre = product(means, weights, Op::transposed);
  for (int node = 0; node < nodes(); ++node) {
    for (int j = 0; j < count; ++j)
      means(node, j) = std::sqrt(weights[node]) * (means(node, j) - centre[j]);
  }
  add_scaled(1, gram(means).values(), result.values());
  return result;
}

}  // namespace eigenbayes::detail
