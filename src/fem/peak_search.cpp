#include "fem/peak_search.hpp"

#include <map>
#include <numeric>

#include "fem/field_rule.hpp"
#include "fem/field_sampler.hpp"
#include "linalg/dense.hpp"
#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

/// Climbs begin at this many of the best places, in each cell that has them.
constexpr std::size_t starts = 3;
/// A climb halves its step this often, from half the nodes' spacing. It goes on for longer at the
/// edge of the weight, where the error is of the first order in the step.
constexpr int halvings = 4;
constexpr int halvings_at_an_edge = 12;
/// Along that edge the error is of the second order again.
constexpr int sliding_levels = 7;
constexpr int turning_bisections = 8;
constexpr double rounding = 1e-12;

/// The best of the ranks' peaks, which have the values times `sign`.
Peak best_over(const Comm& comm, const Peak& mine, double sign) {
  Peak best;
  for (const Peak& peak : comm.all_gather<Peak>({&mine, 1})) {
    if (std::isnan(best.value) ||
        std::tie(peak.value, peak.place) > std::tie(best.value, best.place))
      best = peak;
  }
  best.value *= sign;
  return best;
}

/// The directions of a reference cell's edges.
std::vector<Point> directions_in(const ReferenceCell& cell) {
  std::vector<Point> all;
  for (const Entity& edge : cell.entities) {
    if (edge.dim != 1) continue;
    const Point along = cell.vertices[edge.vertices[1]] - cell.vertices[edge.vertices[0]];
    if (std::ranges::count(all, along) == 0) all.insert(all.end(), {along, -1.0 * along});
  }
  return all;
}

class SpaceSearch {
 public:
  SpaceSearch(const Space& space, Coefficient weight, double sign);
  Peak operator()(std::span<const double> owned) const;

 private:
  /// A node, or one of `loose_` if it is past the nodes.
  struct Candidate {
    double value;
    std::int64_t id;  ///< the same on every rank that has it
    int index;
    bool beats(const Candidate& other) const {
      return std::tie(value, id) > std::tie(other.value, other.id);
    }
  };
  struct Seed {
    int cell;
    int node;  ///< of the element
  };

  void find_seeds();
  std::vector<Candidate> best_candidates(const Vector& values) const;
  Peak climb(int cell, Point xi, double best, const Vector& values) const;

  const Space& space_;
  Coefficient weight_;
  double sign_;
  /// The basis with a product formula, and the matrix from a cell's values to its coefficients.
  const Lagrange& products_;
  Matrix to_products_;
  std::vector<Point> directions_;
  /// For each node, the cells in which the weight is positive there.
  std::vector<std::vector<Seed>> seeds_;
  /// A place in each cell where it is positive only between the nodes.
  std::vector<Site> loose_;
  SparseRows at_loose_;
  std::int64_t first_cell_;
};

SpaceSearch::SpaceSearch(const Space& space, Coefficient weight, double sign)
    : space_(space),
      weight_(std::move(weight)),
      sign_(sign),
      products_(Lagrange::equispaced(space.element().cell().shape, space.degree())),
      to_products_(space.element().values_at(products_.nodes())),
      directions_(directions_in(products_.cell())),
      seeds_(space.size()),
      first_cell_(space.comm().offset(space.mesh().local().cell_count())) {
  find_seeds();
}

void SpaceSearch::find_seeds() {
  const Mesh& mesh = space_.mesh().local();
  const std::vector<Point>& nodes = space_.element().nodes();
  std::vector<bool> is_seeded(mesh.cell_count());
  space_.comm().together([&] {
    TabulatedMap map(mesh, nodes);
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      const std::vector<MappedPoint>& mapped = map.map(cell);
      for (int n = 0; n < std::ssize(nodes); ++n) {
        if (weight_.at({cell, nodes[n], mapped[n].x}) <= 0) continue;
        seeds_[space_.cell_nodes(cell)[n]].push_back({cell, n});
        is_seeded[cell] = true;
      }
    }
  });
  if (!weight_.constant_by_region) {
    sample_field(space_, weight_, [&](const FieldSamples& samples) {
      for (std::size_t q = 0; q < samples.values.size(); ++q) {
        const Site& site = samples.sites[q];
        if (samples.values[q] <= 0 || is_seeded[site.cell]) continue;
        loose_.push_back(site);
        is_seeded[site.cell] = true;
      }
    });
  }
  at_loose_ = space_.evaluation(loose_);
}

/// This rank's among the best of all ranks.
std::vector<SpaceSearch::Candidate> SpaceSearch::best_candidates(const Vector& values) const {
  std::vector<Candidate> best;
  double least = -infinity;
  const auto offer = [&](const Candidate& next) {
    best.insert(std::ranges::find_if(best, [&](const Candidate& kept) { return next.beats(kept); }),
                next);
    if (best.size() > starts) best.pop_back();
    if (best.size() == starts) least = best.back().value;
  };
  for (int node = 0; node < space_.size(); ++node) {
    if (values[node] >= least && !seeds_[node].empty())
      offer({values[node], space_.layout().global(node), node});
  }
  const Vector between = at_loose_ * values;
  for (int k = 0; k < std::ssize(between); ++k) {
    if (between[k] >= least)
      offer({between[k], -1 - first_cell_ - loose_[k].cell, space_.size() + k});
  }
  std::vector<Candidate> all = space_.comm().all_gather<Candidate>(best);
  std::ranges::sort(all, &Candidate::beats);
  all.erase(std::ranges::unique(all, {}, &Candidate::id).begin(), all.end());
  if (all.size() > starts)
    std::erase_if(best, [&](const Candidate& mine) { return all[starts - 1].beats(mine); });
  return best;
}

// A compass search on the cell's polynomial, from a place with the value `best`. That is kept to
// the last digit unless the gain is more than rounding, since a limit may equal a fixed boundary
// value.
Peak SpaceSearch::climb(int cell, Point xi, double best, const Vector& values) const {
  Vector basis(products_.size());
  space_.gather(cell, as_column(values), as_writable_column(basis));
  const Vector coefficients = product(to_products_, basis);
  const double least_gain = rounding * std::sqrt(dot(basis, basis));
  const auto value_at = [&](const Point& where) {
    products_.evaluate_products(where, basis, {});
    return dot(basis, coefficients);
  };
  CellMap map(space_.mesh().local());
  map.select(cell);

  const auto is_weighted = [&](const Point& where) {
    return weight_.constant_by_region || weight_.at({cell, where, map(where).x}) > 0;
  };
  const auto is_higher = [&](const Point& where) {
    return products_.cell().excess(where) <= rounding && value_at(where) > best + least_gain;
  };
  // No direction of the compass may follow the weight's edge. So the step that it blocked is turned
  // towards each other one, just until it is inside.
  const auto slide = [&](const Point& blocked, double step) -> std::optional<Point> {
    for (const Point& direction : directions_) {
      Point outside = blocked;
      Point inside = xi + step * direction;
      if (products_.cell().excess(inside) > rounding || !is_weighted(inside)) continue;
      for (int k = 0; k < turning_bisections; ++k) {
        const Point middle = 0.5 * (inside + outside);
        (is_weighted(middle) ? inside : outside) = middle;
      }
      if (is_higher(inside)) return inside;
    }
    return std::nullopt;
  };
  double step = 0.5 / space_.degree();
  for (int level = 0, levels = halvings; level < levels; ++level, step /= 2) {
    for (bool has_moved = true; std::exchange(has_moved, false);) {
      std::optional<Point> blocked;
      for (const Point& direction : directions_) {
        const Point next = xi + step * direction;
        if (!is_higher(next)) continue;
        if (is_weighted(next)) {
          std::tie(xi, best, has_moved) = std::tuple(next, value_at(next), true);
        } else {
          std::tie(blocked, levels) = std::tuple(next, halvings_at_an_edge);
        }
      }
      if (has_moved || !blocked || level >= sliding_levels || space_.mesh().dim() == 1) continue;
      // A short gain is left to the next, shorter step.
      if (const std::optional<Point> next = slide(*blocked, step)) {
        has_moved = norm(*next - xi) > step / 4;
        std::tie(xi, best) = std::tuple(*next, value_at(*next));
      }
    }
  }
  return {best, map(xi).x};
}

Peak SpaceSearch::operator()(std::span<const double> owned) const {
  Vector values(space_.size());
  for (int node = 0; node < space_.layout().owned(); ++node) values[node] = sign_ * owned[node];
  space_.layout().update_ghosts(as_writable_column(values));

  std::map<int, std::pair<Point, double>> cells;  // each from its best place
  for (const Candidate& candidate : best_candidates(values)) {
    if (candidate.index >= space_.size()) {
      const Site& site = loose_[candidate.index - space_.size()];
      cells.try_emplace(site.cell, site.xi, candidate.value);
      continue;
    }
    for (const auto [cell, node] : seeds_[candidate.index])
      cells.try_emplace(cell, space_.element().nodes()[node], candidate.value);
  }
  Peak best;
  space_.comm().together([&] {
    for (const auto& [cell, start] : cells) {
      if (const Peak found = climb(cell, start.first, start.second, values);
          !(found.value <= best.value))
        best = found;
    }
  });
  return best_over(space_.comm(), best, sign_);
}

}  // namespace

PeakSearch search_sites(const Comm& comm, std::span<const Site> sites, const Coefficient& weight,
                        double sign) {
  std::vector<std::pair<std::size_t, Point>> inside;
  comm.together([&] {
    for (std::size_t s = 0; s < sites.size(); ++s) {
      if (weight.at(sites[s]) > 0) inside.emplace_back(s, sites[s].x);
    }
  });
  return [comm, inside, sign, count = sites.size()](std::span<const double> all) {
    const std::span<const double> values = all.last(count);
    Peak best;
    for (const auto& [s, x] : inside) {
      const double value = sign * values[s];
      if (std::isnan(best.value) || std::tie(value, x) > std::tie(best.value, best.place))
        best = {value, x};
    }
    return best_over(comm, best, sign);
  };
}

PeakSearch search_space(const Space& space, const Coefficient& weight, double sign) {
  return [search = std::make_shared<const SpaceSearch>(space, weight, sign)](
             std::span<const double> values) { return (*search)(values); };
}

PeakSearch search_body(const Space& space, bool is_continuous, const Coefficient& weight,
                       double sign) {
  return is_continuous ? search_space(space, weight, sign)
                       : search_sites(space.comm(), FieldRule(space, false).sites(), weight, sign);
}

}  // namespace eigenbayes::detail
