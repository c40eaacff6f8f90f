#include "priors/matern.hpp"

#include <cmath>
#include <set>

#include "mesh/cell_map.hpp"
#include "priors/kriging.hpp"
#include "priors/latent_field.hpp"
#include "priors/matern_family.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/matern_root.hpp"
#include "priors/maximin_order.hpp"

namespace eigenbayes::detail {
namespace {

/// Later coordinates are fine detail, and mean little alone.
constexpr int shown_coordinates = 20;

/// Points closer than this share of the diameter differ by rounding.
constexpr double same_point = 1e-12;
/// A point's value is kriged once, so from this many times the neighbours that a node has.
constexpr int wider_for_results = 3;
/// The variance that a truth may leave out, unless the prior that is fitted leaves out less.
constexpr double neglected_by_truths = 1e-7;

std::vector<Point> nodes_of(const Space& space) {
  std::vector<Point> nodes;
  for (const Site& site : space.owned_sites()) nodes.push_back(site.x);
  return space.comm().all_gather<Point>(nodes);
}

class MaternPrior final : public Prior {
 public:
  MaternPrior(const Space& space, const MaternOptions& options, const MaternLengths& lengths,
              const PriorRequest& request, bool has_remainder)
      : space_(space),
        kernel_(kernel_for(options.nu, options.length, request.neglected_variance)),
        stretch_(lengths.stretch(options.length)),
        neighbours_(wider_for_results * kriging_neighbours(space.mesh().dim(), options.nu)),
        nugget_(kriging_nugget(request.neglected_variance)) {
    std::vector<Point> points = nodes_of(space);
    if (has_remainder) {
      const std::set<Point> nodes(points.begin(), points.end());
      std::ranges::copy_if(request.read_points, std::back_inserter(points),
                           [&](const Point& x) { return !nodes.contains(x); });
    }
    carrier_ = stretched(stretch_, points);
    if (has_remainder) tree_.emplace(carrier_);
    bool is_blurred = false;
    if (lengths.unknown().empty()) {
      MaternFactor factor = matern_factor(carrier_, options, kernel_, request.neglected_variance);
      root_ = std::move(factor.root);
      is_blurred = factor.is_blurred;
    } else {
      const auto root =
          alternatives_.emplace(std::move(points), options, lengths, kernel_, nugget_).root();
      is_blurred = is_near_nugget(root->least_sd() / options.sd, request.neglected_variance);
      root_ = root;
    }
    if (is_blurred) neglected_ = std::max(request.neglected_variance, least_neglected);
    const int shown = std::min(root_->dimension(), shown_coordinates);
    properties_ = {.coefficient_scales = Vector(root_->dimension(), 1.0),
                   .shown = shown,
                   .monitored = std::min(shown, usually_monitored),
                   .sd = options.sd,
                   .scale = options.sd};
  }

  double neglected() const { return neglected_; }
  PriorChange reshaped(std::span<const double> values) const override {
    return alternatives_.value().at(values);
  }

  LatentValues at(const SiteList& list, Vector mean, Use use) const override {
    if (!tree_) return {latent_field(*root_, interpolation(list.sites), std::move(mean), use)};
    SparseRows rows = interpolation(list.sites.first(list.pointwise.begin));
    Vector remainder(list.sites.size());
    for (std::int64_t s = list.pointwise.begin; s < list.pointwise.end; ++s)
      remainder[s] = add_kriging(list.sites[s].x, rows);
    rows.append(interpolation(list.sites.subspan(list.pointwise.end)));
    return {latent_field(*root_, std::move(rows), std::move(mean), use),
            list.remainder == SiteList::Remainder::ignored ? Vector() : std::move(remainder)};
  }

 private:
  /// Adds the row for the value at x, and returns the variance that it leaves out.
  double add_kriging(const Point& x, SparseRows& rows) const {
    const auto all = static_cast<int>(carrier_.size());
    const int nearest = tree_->nearest(stretch_ * x, 1, all)[0];
    const double diameter = space_.mesh().bounds().diameter();
    if (norm(carrier_[nearest] - stretch_ * x) <= same_point * diameter) {
      rows.add(nearest, 1);
      rows.end_row();
      return 0;
    }
    // Between equally near nodes, rounding that differs with the layout must not decide.
    const double unit = std::ldexp(1, std::ilogb(diameter) - 24);
    Point rounded = x;
    for (double& coordinate : rounded) coordinate = unit * std::round(coordinate / unit);
    std::vector<int> group = tree_->nearest(stretch_ * rounded, neighbours_, all);
    std::ranges::sort(group);
    const Kriging found = krige(stretch_ * x, carrier_, group, kernel_, nugget_);
    for (std::size_t k = 0; k < group.size(); ++k) rows.add(group[k], found.weights[k]);
    rows.end_row();
    return std::pow(properties_.sd * found.sd, 2);
  }

  /// Interpolation between nodes loses variance, the more so the rougher the field. Each row is
  /// scaled to restore it, and is then put on the nodes' global numbers.
  SparseRows interpolation(std::span<const Site> sites) const {
    SparseRows rows = space_.evaluation(sites);
    const int size = space_.element().size();
    TabulatedMap map(space_.mesh().local(), space_.element().nodes());
    Matrix correlation(size, size);
    std::vector<int> place(space_.size());
    for (int row = 0, cell = -1; row < rows.rows(); ++row) {
      const std::span<const int> nodes = rows.pattern.row(row);
      if (nodes.size() == 1) continue;
      if (std::exchange(cell, sites[row].cell) != sites[row].cell) {
        const std::vector<MappedPoint>& mapped = map.map(cell);
        for (int i = 0; i < size; ++i) {
          place[space_.cell_nodes(cell)[i]] = i;
          for (int j = 0; j <= i; ++j)
            correlation(i, j) = correlation(j, i) =
                kernel_(stretch_ * mapped[i].x, stretch_ * mapped[j].x);
        }
      }
      const std::span<double> weights(&rows.values[rows.pattern.row_start[row]], nodes.size());
      double variance = 0;
      for (std::size_t a = 0; a < nodes.size(); ++a) {
        for (std::size_t b = 0; b < nodes.size(); ++b)
          variance += weights[a] * weights[b] * correlation(place[nodes[a]], place[nodes[b]]);
      }
      for (double& weight : weights) weight /= std::sqrt(variance);
    }
    for (int& node : rows.pattern.columns) node = static_cast<int>(space_.layout().global(node));
    return rows;
  }

  const Space& space_;
  MaternKernel kernel_;
  Frame stretch_;                     ///< to coordinates in which the field is isotropic
  std::vector<Point> carrier_;        ///< in those: the nodes, and then the points that are read
  std::optional<MaximinOrder> tree_;  ///< of those; absent without a remainder
  int neighbours_;
  double nugget_;
  double neglected_ = 0;
  std::shared_ptr<const SquareRoot> root_;
  std::optional<MaternFamily> alternatives_;  ///< if a length is unknown
};

}  // namespace

double neglected_share(const Prior& prior) {
  const auto* matern = dynamic_cast<const MaternPrior*>(&prior);
  return matern == nullptr ? 0 : matern->neglected();
}

std::shared_ptr<const Covariance> MaternCovariance::on_domain(int dim, const Point& extent) const {
  return std::make_shared<MaternCovariance>(nu_, lengths_.on_domain(dim, extent));
}

std::shared_ptr<const Covariance> MaternCovariance::with_shapes(
    std::span<const double> values) const {
  return std::make_shared<MaternCovariance>(nu_, lengths_.with(values));
}

// Interpolation misses some (spacing / length)^(2 nu) of the variance.
MeshNeeds MaternCovariance::needs(int dim) const {
  constexpr double missed_variance = 0.01;
  constexpr double margin = 0.8;
  // As shares of the length, by dimension: the finest that is affordable, and the coarsest that
  // still shows a smooth field's shape.
  constexpr std::array finest{0.01, 0.08, 0.25};
  constexpr std::array coarsest{0.05, 0.25, 0.25};
  const double share = margin * std::pow(missed_variance, 0.5 / nu_);
  return {
      .node_spacing = lengths_.shortest() * std::clamp(share, finest[dim - 1], coarsest[dim - 1]),
      .key = "prior.length"};
}

std::unique_ptr<Prior> MaternCovariance::discretise(const Support& support,
                                                    const PriorRequest& request,
                                                    ErrorEstimate& /*error*/, Log& log) const {
  const Log::Stage stage(log, "prior");
  return std::make_unique<MaternPrior>(
      support.space(), MaternOptions{nu_, lengths_.shortest(), request.sd.value_or(1)}, lengths_,
      request, has_remainder_);
}

std::optional<Spectrum> MaternCovariance::spectrum(const WeylLaw& weyl,
                                                   std::optional<double> sd) const {
  if (!has_remainder_) return std::nullopt;
  // Values at the nodes fold finer waves onto those that they resolve. Up to this phase they add
  // about a percent to the roughest field.
  constexpr double resolved_phase = 1.2;
  const double half = weyl.dim / 2.0;
  const double shift = 2 * nu_ / (lengths_.shortest() * lengths_.shortest());
  return Spectrum{weyl.dim, nu_ + half, shift,
                  2 * std::log(sd.value_or(1)) + half * std::log(4 * std::numbers::pi) +
                      std::lgamma(nu_ + half) - std::lgamma(nu_) + nu_ * std::log(shift),
                  resolved_phase};
}

std::shared_ptr<const Covariance> MaternCovariance::without_remainder(int /*modes*/) const {
  auto plain = std::make_shared<MaternCovariance>(*this);
  plain->has_remainder_ = false;
  return plain;
}

// The covariance is factored between the very sites, so no mesh comes into it.
FieldSampler MaternCovariance::sampler(const Prior& prior, const Level& finer,
                                       const SiteList& list) const {
  std::vector<Point> mine;
  for (const Site& site : list.sites) mine.push_back(site.x);
  std::vector<Point> points = finer.space.comm().all_gather<Point>(mine);
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  Partition entries;
  for (const Point& x : mine)
    entries.positions.push_back(
        static_cast<int>(std::ranges::lower_bound(points, x) - points.begin()));
  const double of_prior = neglected_share(prior);
  const std::shared_ptr<const SquareRoot> root =
      matern_root(stretched(lengths_.stretch(lengths_.shortest()), points),
                  {nu_, lengths_.shortest(), prior.properties().sd},
                  of_prior > 0 ? std::min(of_prior, neglected_by_truths) : neglected_by_truths);
  return [root, entries](std::uint64_t seed, int number) {
    Vector values(root->size());
    root->apply(
        as_column(standard_draws(seed, Purpose::true_field, 1, root->dimension(), number).values()),
        as_writable_column(values));
    return entries.select(values);
  };
}

}  // namespace eigenbayes::detail
