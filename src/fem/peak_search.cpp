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
/// It slides along that edge only at this many of its step sizes, since the error in that direction
/// is of the second order again.
constexpr int sliding_levels = 7;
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

/// Where the line between these points leaves a set, from within.
template <class Contains>
Point last_inside(Point inside, Point outside, const Contains& contains) {
  constexpr int bisections = 8;
  for (int k = 0; k < bisections; ++k) {
    const Point middle = 0.5 * (inside + outside);
    (contains(middle) ? inside : outside) = middle;
  }
  return inside;
}

/// A place from which to climb.
struct Candidate {
  double value;
  std::int64_t id;  ///< the same on every rank that has it
  int index;
  bool beats(const Candidate& other) const {
    return std::tie(value, id) > std::tie(other.value, other.id);
  }
};

class SpaceSearch {
 public:
  SpaceSearch(const Space& space, Coefficient weight, double sign);
  Peak operator()(std::span<const double> owned) const;

 private:
  struct Seed {
    int cell;
    int node;  ///< of the element
  };

  void find_seeds();
  void seed_edge(int cell, std::span<const Point> inside, std::span<const Point> outside);
  std::vector<Candidate> best_nodes(const Vector& values) const;
  std::vector<Candidate> best_loose_places(const Vector& values) const;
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
  /// Places on the weight's edge, and one in each cell where it is positive only between the nodes.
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
      std::vector<Point> inside;
      std::vector<Point> outside;
      for (int n = 0; n < std::ssize(nodes); ++n) {
        const bool is_inside = weight_.at({cell, nodes[n], mapped[n].x}) > 0;
        (is_inside ? inside : outside).push_back(nodes[n]);
        if (is_inside) seeds_[space_.cell_nodes(cell)[n]].push_back({cell, n});
      }
      is_seeded[cell] = !inside.empty();
      if (is_seeded[cell]) seed_edge(cell, inside, outside);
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
  std::ranges::stable_sort(loose_, {}, &Site::cell);
  at_loose_ = space_.evaluation(loose_);
}

/// A peak on the edge may be cells away from the best node inside it.
void SpaceSearch::seed_edge(int cell, std::span<const Point> inside,
                            std::span<const Point> outside) {
  CellMap map(space_.mesh().local());
  map.select(cell);
  for (const Point& beyond : outside) {
    const Point nearest =
        std::ranges::min(inside, {}, [&](const Point& xi) { return norm(xi - beyond); });
    const Point xi = last_inside(nearest, beyond, [&](const Point& where) {
      return weight_.at({cell, where, map(where).x}) > 0;
    });
    loose_.push_back({cell, xi, map(xi).x});
  }
}

/// This rank's among the best of all ranks. `offer_all` offers each candidate that reaches `least`.
template <class OfferAll>
std::vector<Candidate> best_of(const Comm& comm, const OfferAll& offer_all) {
  std::vector<Candidate> best;
  double least = -infinity;
  offer_all(least, [&](const Candidate& next) {
    best.insert(std::ranges::find_if(best, [&](const Candidate& kept) { return next.beats(kept); }),
                next);
    if (best.size() > starts) best.pop_back();
    if (best.size() == starts) least = best.back().value;
  });
  std::vector<Candidate> all = comm.all_gather<Candidate>(best);
  std::ranges::sort(all, &Candidate::beats);
  all.erase(std::ranges::unique(all, {}, &Candidate::id).begin(), all.end());
  if (all.size() > starts)
    std::erase_if(best, [&](const Candidate& mine) { return all[starts - 1].beats(mine); });
  return best;
}

std::vector<Candidate> SpaceSearch::best_nodes(const Vector& values) const {
  return best_of(space_.comm(), [&](const double& least, const auto& offer) {
    for (int node = 0; node < space_.size(); ++node) {
      if (values[node] >= least && !seeds_[node].empty())
        offer({values[node], space_.layout().global(node), node});
    }
  });
}

/// Each in another cell.
std::vector<Candidate> SpaceSearch::best_loose_places(const Vector& values) const {
  if (weight_.constant_by_region) return {};
  const Vector found = at_loose_ * values;
  return best_of(space_.comm(), [&](const double& least, const auto& offer) {
    for (int k = 0; k < std::ssize(found);) {
      const int cell = loose_[k].cell;
      int best = k;
      for (; k < std::ssize(found) && loose_[k].cell == cell; ++k)
        best = found[k] > found[best] ? k : best;
      if (found[best] >= least) offer({found[best], first_cell_ + cell, best});
    }
  });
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
  // No direction of the compass may follow the weight's edge. So a step that it blocked is turned
  // towards a neighbouring one, just until it is inside.
  const auto slide = [&](std::span<const Point> blocked, double step) -> std::optional<Point> {
    for (const Point& direction : directions_) {
      const Point inside = xi + step * direction;
      if (products_.cell().excess(inside) > rounding || !is_weighted(inside)) continue;
      for (const Point& beyond : blocked) {
        if (inner(beyond - xi, direction) < -rounding) continue;
        if (const Point turned = last_inside(inside, beyond, is_weighted); is_higher(turned))
          return turned;
      }
    }
    return std::nullopt;
  };
  double step = 0.5 / space_.degree();
  for (int level = 0, levels = halvings; level < levels; ++level, step /= 2) {
    for (bool has_moved = true; std::exchange(has_moved, false);) {
      std::vector<Point> blocked;
      for (const Point& direction : directions_) {
        const Point next = xi + step * direction;
        if (!is_higher(next)) continue;
        if (is_weighted(next)) {
          std::tie(xi, best, has_moved) = std::tuple(next, value_at(next), true);
        } else {
          blocked.push_back(next);
          levels = halvings_at_an_edge;
        }
      }
      if (has_moved || blocked.empty() || level >= sliding_levels || space_.mesh().dim() == 1)
        continue;
      // A short gain is left to the next, shorter step.
      if (const std::optional<Point> next = slide(blocked, step)) {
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
  const auto start_at = [&](int cell, const Point& xi, double value) {
    const auto entry = cells.try_emplace(cell, xi, value).first;
    if (value > entry->second.second) entry->second = {xi, value};
  };
  for (const Candidate& candidate : best_nodes(values)) {
    for (const auto [cell, node] : seeds_[candidate.index])
      start_at(cell, space_.element().nodes()[node], candidate.value);
  }
  for (const Candidate& candidate : best_loose_places(values))
    start_at(loose_[candidate.index].cell, loose_[candidate.index].xi, candidate.value);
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
