#include "problem/adaptation.hpp"

#include <numeric>

#include "mesh/refinement.hpp"

namespace eigenbayes::detail {
namespace {

/// The error is concentrated if the worst sixth of the cells has four times that of the rest.
constexpr std::ptrdiff_t worst_part = 6;
constexpr double concentration = 4;
/// The best cells are left while their shares sum to less than this, or than that share of a large
/// excess.
constexpr double least_allowance = 0.4;
constexpr double allowance_share = 0.02;
/// Symmetric cells differ by rounding, and should be treated alike.
constexpr double tie = 0.999;
/// A cell with this share of the worst one's error is taken to lie at the same corner.
constexpr double corner_share = 0.05;
/// Halving a corner's cell divides its error by 2 to this power: 4/3 for a right re-entrant angle.
constexpr double corner_rate = 1.3;
/// Below this excess, one more degree costs less than bisecting most of the cells.
constexpr double near_miss_excess = 15;
/// Above this one, a single degree more would not be enough.
constexpr double two_degrees_excess = 300;
/// A new grid aims this far below the target, and has cells smaller by a factor in this range.
constexpr double regrid_margin = 2;
constexpr double least_regrid_factor = 1.15;
constexpr double most_regrid_factor = 2;

bool is_concentrated(Vector shares) {
  std::sort(shares.rbegin(), shares.rend());
  const auto worst = shares.begin() + std::max<std::ptrdiff_t>(std::ssize(shares) / worst_part, 1);
  return std::accumulate(shares.begin(), worst, 0.0) >
         concentration * std::accumulate(worst, shares.end(), 0.0);
}

/// Leaves the best cells, as far as they fit in the allowance, and bisects the others more often
/// the worse they are.
std::vector<int> bisections(const Vector& shares, double excess, bool concentrated, int dim,
                            int degree) {
  Vector sorted = shares;
  std::sort(sorted.begin(), sorted.end());
  double allowance = std::max(least_allowance, allowance_share * excess);
  double threshold = sorted.back();
  for (const double share : sorted) {
    allowance -= share;
    threshold = share;
    if (allowance < 0) break;
  }
  std::vector<int> times(shares.size());
  for (std::size_t cell = 0; cell < shares.size(); ++cell) {
    if (shares[cell] < tie * threshold) continue;
    // Halving a cell divides a smooth error by 4^degree.
    const double halvings = shares[cell] > corner_share * sorted.back() && concentrated
                                ? std::log2(excess) / corner_rate
                                : std::log2(shares[cell] / threshold) / (2 * degree);
    times[cell] = std::clamp(1 + static_cast<int>(dim * halvings), 1, dim == 3 ? 3 : 4);
  }
  return times;
}

Mesh refine(const Discretisation& present, const std::vector<int>& times) {
  if (const std::optional<UncutMesh>& uncut = present.uncut) {
    std::vector<int> most(uncut->mesh.cell_count());
    for (std::size_t cell = 0; cell < times.size(); ++cell)
      most[uncut->parents[cell]] = std::max(most[uncut->parents[cell]], times[cell]);
    return bisect(uncut->mesh, most);
  }
  const Mesh& mesh = present.whole;
  if (mesh.reference().is_simplex) return bisect(mesh, times);
  std::vector<int> parents;
  const Mesh simplices = split_into_simplices(mesh, &parents);
  for (int& parent : parents) parent = times[parent];
  return bisect(simplices, parents);
}

/// Only the root calls `times`, which says how often to bisect each cell. Collective.
Candidate bisected(const Discretisation& present, const MeshPlan& plan,
                   const std::function<std::vector<int>()>& times) {
  Candidate next{.plan = plan};
  present.grid.world.on_root([&] {
    next.mesh = refine(present, times());
    next.plan.shape = next.mesh.shape;
    next.plan.cells = next.mesh.cell_count();
  });
  present.grid.world.broadcast(next.plan);
  return next;
}

/// A box's grid made anew, with cells that are smaller by this factor. Collective.
Candidate regridded(const Domain& domain, const MeshPlan& plan, double factor) {
  const double size = std::pow(domain.weyl().measure / plan.cells, 1.0 / plan.dim());
  const MeshPlan finer = domain.plan_with(plan.degree, size / factor);
  return {domain.build(finer), finer};
}

/// For cells that are known to be too wide. A grid stays a grid if most of its cells are.
Candidate shrink_cells(const Domain& domain, const Discretisation& present, const MeshPlan& plan,
                       const Vector& on_this_rank) {
  const Vector oversize = present.grid.space.gather<double>(on_this_rank);
  const Comm& world = present.grid.world;
  double factor = 0;
  world.on_root([&] {
    Vector sorted = oversize;
    std::ranges::sort(sorted);
    // Grading costs some three times the nodes of the cells that need it.
    if (sorted[sorted.size() / 2] > 1 || std::pow(sorted.back(), plan.dim()) < 3)
      factor = std::clamp(sorted.back(), least_regrid_factor, most_regrid_factor);
  });
  world.broadcast(factor);
  if (factor > 0 && domain.is_box() && !ReferenceCell::of(plan.shape).is_simplex)
    return regridded(domain, plan, factor);
  return bisected(present, plan, [&] {
    std::vector<int> times;
    for (const double ratio : oversize)
      times.push_back(
          std::clamp(static_cast<int>(std::ceil(plan.dim() * std::log2(std::max(ratio, 0.5)))), 0,
                     plan.dim() > 1 ? plan.dim() : 4));
    return times;
  });
}

}  // namespace

std::optional<Candidate> improve(const Domain& domain, const Discretisation& present,
                                 const MeshPlan& plan, const ErrorEstimate& error) {
  const ProcessGrid& grid = present.grid;
  if (domain.mesh_is_free() && grid.space.any(!error.oversize.empty()))
    return shrink_cells(domain, present, plan, error.oversize);
  Vector shares = error.by_cell;
  shares.resize(present.mesh.local().cell_count(),
                error.excess / static_cast<double>(present.mesh.total_cells()));
  shares = domain.mesh_is_free() ? grid.space.gather<double>(shares) : Vector();
  bool concentrated = grid.world.is_root() && !shares.empty() && is_concentrated(shares);
  grid.world.broadcast(concentrated);

  const bool simplices = ReferenceCell::of(plan.shape).is_simplex;
  const bool can_regrid = domain.is_box() && domain.mesh_is_free() && !simplices;
  const bool near_miss = !concentrated && error.excess < near_miss_excess && !can_regrid;
  const bool can_refine = domain.mesh_is_free() && (simplices || can_regrid);
  const int ceiling = can_refine && !near_miss
                          ? domain.preferred_degree(plan.shape)
                          : domain.highest_degree(plan.shape) - (can_refine ? 1 : 0);
  // Even at a corner, a low degree wastes cells.
  const bool degree_pays =
      !concentrated || !domain.mesh_is_free() || plan.degree < (plan.dim() == 3 ? 3 : 4);
  if (domain.degree_is_free() && plan.degree < ceiling && degree_pays) {
    Candidate next{.plan = plan};
    next.plan.degree = std::min(
        ceiling, plan.degree + (error.excess > two_degrees_excess && !concentrated ? 2 : 1));
    next.mesh = !domain.mesh_is_free() ? present.mesh.local()
                : present.uncut        ? present.uncut->mesh
                                       : present.whole;
    return next;
  }
  if (!domain.mesh_is_free()) return std::nullopt;
  if (can_regrid && !concentrated) {
    const double factor = std::clamp(std::pow(regrid_margin * error.excess, 0.5 / plan.degree),
                                     least_regrid_factor, most_regrid_factor);
    return regridded(domain, plan, factor);
  }
  Candidate next = bisected(present, plan, [&] {
    return bisections(shares, error.excess, concentrated, plan.dim(), plan.degree);
  });
  if (!simplices && domain.degree_is_free())
    next.plan.degree = std::min(plan.degree, domain.preferred_degree(next.plan.shape));
  return next;
}

}  // namespace eigenbayes::detail
