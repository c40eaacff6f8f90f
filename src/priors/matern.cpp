#include "priors/matern.hpp"

#include <cmath>

#include "mesh/cell_map.hpp"
#include "priors/latent_field.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/matern_root.hpp"

namespace eigenbayes::detail {
namespace {

/// Later coordinates are fine detail, and mean little alone.
constexpr int shown_coordinates = 20;

class MaternPrior final : public Prior {
 public:
  MaternPrior(const Space& space, const MaternOptions& options, double neglected_variance)
      : space_(space), kernel_(options.nu, options.length) {
    std::vector<Point> nodes;
    for (const Site& site : space.owned_sites()) nodes.push_back(site.x);
    root_ = matern_root(space.comm().all_gather<Point>(nodes), options, neglected_variance);
    const int shown = std::min(root_->dimension(), shown_coordinates);
    properties_ = {.coefficient_scales = Vector(root_->dimension(), 1.0),
                   .shown = shown,
                   .monitored = std::min(shown, usually_monitored),
                   .sd = options.sd,
                   .scale = options.sd};
  }

  std::shared_ptr<const AffineMap> at(std::span<const Site> sites, Vector mean,
                                      Use use) const override {
    return latent_field(*root_, interpolation(sites), std::move(mean), use);
  }

 private:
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
            correlation(i, j) = correlation(j, i) = kernel_(mapped[i].x, mapped[j].x);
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
  std::unique_ptr<SquareRoot> root_;
};

}  // namespace

// Interpolation misses some (spacing / length)^(2 nu) of the variance.
MeshNeeds MaternCovariance::needs(int dim) const {
  constexpr double missed_variance = 0.01;
  constexpr double margin = 0.8;
  // As shares of the length, by dimension: the finest that is affordable, and the coarsest that
  // still shows a smooth field's shape.
  constexpr std::array finest{0.01, 0.08, 0.25};
  constexpr std::array coarsest{0.05, 0.25, 0.25};
  const double share = margin * std::pow(missed_variance, 0.5 / nu_);
  return {.node_spacing = length_ * std::clamp(share, finest[dim - 1], coarsest[dim - 1]),
          .key = "prior.length"};
}

std::unique_ptr<Prior> MaternCovariance::discretise(const Support& support,
                                                    const PriorRequest& request,
                                                    ErrorEstimate& /*error*/, Log& log) const {
  const Log::Stage stage(log, "prior");
  return std::make_unique<MaternPrior>(support.space(),
                                       MaternOptions{nu_, length_, request.sd.value_or(1)},
                                       request.neglected_variance);
}

}  // namespace eigenbayes::detail
