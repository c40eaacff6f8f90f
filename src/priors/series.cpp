#include "priors/series.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/checksum.hpp"
#include "priors/latent_field.hpp"
#include "priors/mode_count.hpp"
#include "spectral/eigenvalue_error.hpp"

namespace eigenbayes::detail {
namespace {

/// Eigenvalues closer than this, relatively, count as equal on any mesh.
constexpr double least_gap = 1e-8;
/// Rounding in the matrices sets this floor under the eigenvalues' error. No residual shows it.
constexpr double rounding_error = 1e-11;
/// The excess of a mesh with too few unknowns: large enough for the strongest refinement.
constexpr double hopeless_excess = 1e6;

class SeriesPrior final : public Prior {
 public:
  SeriesPrior(const Support& support, Series series, std::unique_ptr<ColumnStore> store,
              bool on_every_group)
      : space_(support.space()),
        grid_(support.grid),
        series_(std::move(series)),
        store_(std::move(store)) {
    const int shown = on_every_group ? std::min(series_.modes, most_shown) : series_.modes;
    properties_ = {.coefficient_scales = series_.weights.values,
                   .shown = shown,
                   .monitored = std::min(shown, usually_monitored),
                   .sd = series_.weights.field_sd,
                   .scale = series_.weights.scale};
    if (on_every_group) replicate();
  }

  std::shared_ptr<const AffineMap> at(std::span<const Site> sites, Vector mean,
                                      Use use) const override {
    if (root_) return latent_field(*root_, space_.evaluation(sites), std::move(mean), use);
    const auto spread = [&](ConstView rows, std::shared_ptr<const void> owner) {
      return std::make_shared<DenseMap>(rows, series_.weights.values, std::move(mean),
                                        grid_.ensemble, std::move(owner));
    };
    if (are_the_nodes(sites))
      return spread(series_.basis.vectors.local().view().col_range(0, series_.modes), nullptr);
    const SparseRows evaluation = space_.evaluation(sites);
    ColumnStore unsaved;
    const auto rows = std::make_shared<const TallMatrix>(map_basis(
        series_.basis, series_.modes, space_, grid_, evaluation.rows(), unsaved,
        [&](const Matrix& modes, View values) { evaluation.apply(modes, values); },
        [](int /*done*/) {}));
    return spread(rows->local(), rows);
  }

  const Series* series() const override { return &series_; }

  void save() const override {
    store_->save(series_.basis.vectors, series_.basis.values, series_.basis.size());
  }

 private:
  void replicate() {
    Matrix fields(series_.modes, space_.size());
    for (int j = 0; j < series_.modes; ++j) {
      const Vector column =
          grid_.ensemble.all_gather<double>(series_.basis.vectors.local().column(j));
      add_scaled(series_.weights.values[j], column, fields.row(j));
      space_.layout().update_ghosts(as_writable_column(fields.row(j)));
    }
    root_.emplace(std::move(fields));
  }

  bool are_the_nodes(std::span<const Site> sites) const {
    const bool here = std::ssize(sites) == space_.layout().owned() &&
                      std::ranges::equal(sites, space_.owned_sites(), {}, &Site::x, &Site::x);
    return !space_.comm().any(!here);
  }

  const Space& space_;
  const ProcessGrid& grid_;
  Series series_;
  std::unique_ptr<ColumnStore> store_;
  std::optional<DenseRoot> root_;  ///< absent while the basis stays spread over all ranks
};

std::uint64_t basis_key(const Support& support, const SystemFamily& family) {
  const Layout& layout = family.layout();
  const std::vector<char> fixed(family.fixed().begin(), family.fixed().begin() + layout.owned());
  return layout.comm().sum(checksum<char>(fixed, layout.first())) + support.space().degree() +
         support.mesh_key;
}

/// On a small tensor grid a mode can be even in every cell, and gain nothing from an odd degree.
int degrees_to_add(const Space& space) {
  constexpr double affordable_entries = 1.5e7;
  const DistributedMesh& mesh = space.mesh();
  const bool tensor = mesh.local().shape == ReferenceCell::cube(mesh.dim()).shape;
  const double entries =
      static_cast<double>(mesh.total_cells()) * std::pow(space.degree() + 3, 2 * mesh.dim());
  return tensor && entries < affordable_entries ? 2 : 1;
}

struct CutBasis {
  Eigenbasis basis;
  EigenvalueError error;
  int modes = 0;
  std::unique_ptr<ColumnStore> store;
};

/// At least `modes` eigenpairs, cut after a whole cluster. `spare` more are computed to find its
/// end.
CutBasis compute_and_cut(const Support& support, FixedNodes fixed, const PriorRequest& request,
                         int modes, int spare, Log& log) {
  const Level& level = support.level;
  const SystemFamily& family = level.family(fixed);
  CutBasis cut;
  {
    const Log::Stage stage(log, "eigenbasis");
    cut.store = request.store(basis_key(support, family));
    const auto count = static_cast<int>(std::min<std::int64_t>(family.unknowns(), modes + spare));
    cut.basis =
        compute_eigenbasis(Eigenproblem(level.space, family), count, support.grid, *cut.store, log);
  }
  const Log::Stage stage(log, "error_estimate");
  const std::unique_ptr<Level> finer = level.finer(degrees_to_add(level.space));
  cut.error = estimate_eigenvalue_error(
      level.space, cut.basis, cut_after_cluster(cut.basis.values, modes, least_gap),
      Eigenproblem(finer->space, finer->family(fixed)), support.grid.ensemble,
      request.can_refine ? std::optional(request.tolerance) : std::nullopt);
  // The mesh parts equal eigenvalues by up to their error, so closer ones count as equal.
  const double gap = std::clamp(cut.error.largest + level.mesh().local().geometry_error, least_gap,
                                std::max(request.tolerance, least_gap));
  cut.modes = cut_after_cluster(cut.basis.values, modes, gap);
  return cut;
}

}  // namespace

int SeriesCovariance::choose_modes(const DataOutlook& outlook, std::optional<double> sd,
                                   Log& log) const {
  if (const double half = outlook.weyl.dim / 2.0; options_.alpha <= half) {
    log.warn(fmt::format(
        "prior.alpha = {} is at most d/2 = {}, so the prior's variance depends on where the series "
        "is cut.",
        options_.alpha, half));
  }
  return options_.modes ? *options_.modes : default_mode_count(options_, sd, outlook, log);
}

std::unique_ptr<Prior> SeriesCovariance::discretise(const Support& support,
                                                    const PriorRequest& request,
                                                    ErrorEstimate& error, Log& log) const {
  const SystemFamily& family = support.level.family(options_.boundary);
  const std::int64_t unknowns = family.unknowns();
  if (unknowns < std::max(request.modes, 1) && (request.can_refine || unknowns == 0)) {
    error.excess = hopeless_excess;
    return nullptr;
  }
  const auto modes = static_cast<int>(std::min<std::int64_t>(request.modes, unknowns));
  CutBasis cut = compute_and_cut(support, options_.boundary, request, modes, 1, log);
  // The end of a cluster shows only in the next eigenvalue.
  for (int spare = 8; cut.modes == cut.basis.size() && cut.modes < unknowns; spare *= 2) {
    spare += cut.modes - modes;
    cut = {};
    cut = compute_and_cut(support, options_.boundary, request, modes, spare, log);
  }

  const DistributedMesh& mesh = support.level.mesh();
  error.include(cut.error.largest / request.tolerance, cut.error.by_cell, mesh.comm());
  SeriesWeights weights(options_, request.sd, cut.basis.values, cut.modes, mesh.measure());
  const double relative = cut.error.largest + mesh.local().geometry_error + rounding_error;
  log.say(fmt::format("eigenbasis: {} modes, relative error about {:.1e}", cut.modes, relative));
  const Log::Stage stage(log, "prior");
  return std::make_unique<SeriesPrior>(
      support,
      Series{std::move(cut.basis), cut.modes, std::move(weights), relative,
             basis_key(support, family)},
      request.keep_basis ? std::move(cut.store) : std::make_unique<ColumnStore>(),
      request.on_every_group);
}

}  // namespace eigenbayes::detail
