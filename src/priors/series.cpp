#include "priors/series.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "inference/reshaping.hpp"
#include "priors/mode_count.hpp"
#include "priors/series_prior.hpp"
#include "priors/series_sampler.hpp"
#include "priors/tail_variance.hpp"
#include "spectral/eigenvalue_error.hpp"

namespace eigenbayes::detail {
namespace {

/// Eigenvalues closer than this, relatively, count as equal on any mesh.
constexpr double least_gap = 1e-8;
/// Rounding in the matrices sets this floor under the eigenvalues' error. No residual shows it.
constexpr double rounding_error = 1e-11;
/// The excess of a mesh with too few unknowns: large enough for the strongest refinement.
constexpr double hopeless_excess = 1e6;
/// A whole series computes at most one mode for this many unknowns.
constexpr int unknowns_per_mode = 4;

/// An unknown alpha lies by default between d / 2 plus these, which are Matérn's nu for the same
/// smoothness: from rougher than a Brownian path to nearly three derivatives.
constexpr double default_least_nu = 0.25;
constexpr double default_most_nu = 3;

std::uint64_t basis_key(const Support& support, const SystemFamily& family) {
  const Layout& layout = family.layout();
  const std::vector<char> fixed(family.fixed().begin(), family.fixed().begin() + layout.owned());
  return layout.comm().sum(checksum<char>(fixed, layout.first())) + support.space().degree() +
         support.mesh_key;
}

/// On a small tensor grid a mode can be even in every cell, and gain nothing from an odd degree.
/// Among many modes the largest error shows all the same, which is enough for a rough tolerance.
int degrees_to_add(const Space& space, double tolerance) {
  constexpr double rough_tolerance = 1e-2;
  constexpr double affordable_entries = 1.5e7;
  const DistributedMesh& mesh = space.mesh();
  const bool tensor = mesh.local().shape == ReferenceCell::cube(mesh.dim()).shape;
  const double entries =
      static_cast<double>(mesh.total_cells()) * std::pow(space.degree() + 3, 2 * mesh.dim());
  return tensor && entries < affordable_entries && tolerance <= rough_tolerance ? 2 : 1;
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
                         int modes, int spare, double widest_gap, Log& log) {
  const Level& level = support.level;
  const SystemFamily& family = level.family(fixed);
  CutBasis cut;
  {
    const Log::Stage stage(log, "eigenbasis");
    cut.store = request.store(basis_key(support, family));
    const auto count = static_cast<int>(std::min<std::int64_t>(family.unknowns(), modes + spare));
    cut.basis = compute_eigenbasis(Eigenproblem(level.space, family), count, support.grid,
                                   *cut.store, log, request.eigensolver);
  }
  const Log::Stage stage(log, "error_estimate");
  const std::unique_ptr<Level> finer = level.finer(degrees_to_add(level.space, request.tolerance));
  cut.error = estimate_eigenvalue_error(
      level.space, cut.basis, cut_after_cluster(cut.basis.values, modes, least_gap),
      Eigenproblem(finer->space, finer->family(fixed)), support.grid.ensemble,
      request.can_refine ? std::optional(request.tolerance) : std::nullopt);
  // The mesh parts equal eigenvalues by up to their error, so closer ones count as equal.
  const double gap = std::clamp(cut.error.largest + level.mesh().local().geometry_error, least_gap,
                                std::max(widest_gap, least_gap));
  cut.modes = cut_after_cluster(cut.basis.values, modes, gap);
  return cut;
}

}  // namespace

std::shared_ptr<const Covariance> SeriesCovariance::on_domain(int dim,
                                                              const Point& /*extent*/) const {
  if (!options_.infers_alpha) return nullptr;
  const double half = dim / 2.0;
  SeriesOptions settled = options_;
  const NumberPrior& prior = settled.alpha_prior.emplace(options_.alpha_prior.value_or(
      NumberPrior::uniform(half + default_least_nu, half + default_most_nu)));
  if (!options_.modes && prior.value(-infinity) <= half) {
    refuse(
        "{} must stay above d/2 = {}, or the whole series has no finite variance. Raise `lower`, "
        "or give `modes`.",
        options_.alpha_origin, half);
  }
  settled.alpha = prior.value(0);
  return std::make_shared<SeriesCovariance>(settled);
}

std::vector<Number> SeriesCovariance::shapes() const {
  if (!options_.infers_alpha) return {};
  return {{"alpha",
           options_.alpha_prior.value_or(NumberPrior::uniform(default_least_nu, default_most_nu))}};
}

std::shared_ptr<const Covariance> SeriesCovariance::with_shapes(
    std::span<const double> values) const {
  SeriesOptions other = options_;
  other.alpha = values[0];
  return std::make_shared<SeriesCovariance>(other);
}

int SeriesCovariance::choose_modes(const DataOutlook& outlook, std::optional<double> sd,
                                   Log& log) const {
  if (is_whole(outlook.weyl.dim)) return computed_mode_count(options_, sd, outlook);
  if (const double half = outlook.weyl.dim / 2.0; options_.alpha <= half) {
    log.warn(fmt::format(
        "prior.alpha = {} is at most d/2 = {}, so the prior's variance depends on where the series "
        "is cut.",
        options_.alpha, half));
  }
  return options_.modes ? *options_.modes : default_mode_count(options_, sd, outlook, log);
}

std::optional<Spectrum> SeriesCovariance::spectrum(const WeylLaw& weyl,
                                                   std::optional<double> sd) const {
  if (!is_whole(weyl.dim)) return std::nullopt;
  constexpr int enough_modes = 100;
  // Galerkin's modes are good to a few percent up to here, and the rest are merely too stiff.
  constexpr double resolved_phase = 2;
  const SeriesWeights weights = weights_by_weyl(options_, sd, weyl, enough_modes, true);
  const double last = std::pow(weyl.wavenumber(enough_modes), 2) + weights.shift;
  return Spectrum{weyl.dim, options_.alpha, weights.shift,
                  2 * std::log(weights.values.back()) + options_.alpha * std::log(last),
                  resolved_phase};
}

std::shared_ptr<const Covariance> SeriesCovariance::without_remainder(int modes) const {
  SeriesOptions cut = options_;
  cut.modes = modes;
  return std::make_shared<SeriesCovariance>(cut);
}

FieldSampler SeriesCovariance::sampler(const Prior& prior, const Level& finer,
                                       const SiteList& list) const {
  const Series& series = *prior.series();
  const SystemFamily& family = finer.family(options_.boundary);
  if (!options_.infers_alpha) {
    if (!series.tail_variance) return Covariance::sampler(prior, finer, list);
    return whole_series_sampler(series, finer.space, family, list);
  }
  const auto reshaping = prior.reshaped(Vector{options_.alpha}).coordinates;
  if (!series.tail_variance) {
    return [reshaping, map = prior.at(list, Vector(list.sites.size()), Use::few).map](
               std::uint64_t seed, int number) {
      Matrix z = standard_draws(seed, Purpose::true_field, 1, map->dimension(), number);
      return (*map)(reshaping->of_rows(z, Op::plain).values());
    };
  }
  // The sampler takes no eigenfunction, and of the weights only the first.
  Vector first(reshaping->dimension());
  first[0] = series.weights.values[0];
  reshaping->apply(as_writable_column(first), Op::plain);
  Series other{.basis = {series.basis.values}, .modes = series.modes, .weights = series.weights};
  other.weights.values = {first[0]};
  other.tail_variance = std::make_shared<TailVariance>(
      finer.space, family.fixed(), std::span(series.basis.values).first(series.modes),
      options_.alpha, series.weights.shift);
  return whole_series_sampler(other, finer.space, family, list);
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
  const DistributedMesh& mesh = support.level.mesh();
  const bool whole = is_whole(mesh.dim());
  // The top of a mesh's spectrum is far from the true one, and serves the tail's variance badly.
  const std::int64_t most = whole ? std::max<std::int64_t>(unknowns / unknowns_per_mode,
                                                           std::min<std::int64_t>(unknowns, 2))
                                  : unknowns;
  const auto modes = static_cast<int>(std::min<std::int64_t>(request.modes, most));
  // Where a whole series' modes end does not change it, but must not depend on rounding.
  const double gap = whole ? 100 * least_gap : request.tolerance;
  CutBasis cut = compute_and_cut(support, options_.boundary, request, modes, 1, gap, log);
  // The end of a cluster shows only in the next eigenvalue.
  for (int spare = 8; cut.modes == cut.basis.size() && cut.modes < unknowns; spare *= 2) {
    spare += cut.modes - modes;
    cut = {};
    cut = compute_and_cut(support, options_.boundary, request, modes, spare, gap, log);
  }

  error.include(cut.error.largest / request.tolerance, cut.error.by_cell, mesh.comm());
  const double relative = cut.error.largest + mesh.local().geometry_error + rounding_error;
  log.say(fmt::format("eigenbasis: {} modes, relative error about {:.1e}", cut.modes, relative));
  const Log::Stage stage(log, "prior");
  SeriesWeights weights(options_, request.sd, cut.basis.values, cut.modes, mesh.measure(), 0);
  std::shared_ptr<TailVariance> tail;
  double beyond = 0;
  if (whole) {
    tail = std::make_shared<TailVariance>(support.space(), family.fixed(),
                                          std::span(cut.basis.values).first(cut.modes),
                                          options_.alpha, weights.shift);
    beyond = tail->integral(support.space());
    weights = {options_, request.sd, cut.basis.values, cut.modes, mesh.measure(), beyond};
  }
  std::optional<SeriesFamily> alternatives;
  if (options_.infers_alpha) {
    alternatives.emplace(options_, request.sd, cut.basis.values, cut.modes,
                         WeylLaw{mesh.dim(), mesh.measure()}, beyond);
  }
  return make_series_prior(
      support, family,
      {std::move(cut.basis), cut.modes, std::move(weights), relative, basis_key(support, family),
       tail},
      request.keep_basis ? std::move(cut.store) : std::make_unique<ColumnStore>(),
      request.on_every_group, std::move(alternatives));
}

}  // namespace eigenbayes::detail
