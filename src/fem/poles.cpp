#include "fem/poles.hpp"

#include <numbers>
#include <random>

#include "core/error.hpp"
#include "fem/integration.hpp"
#include "fem/patch_splitting.hpp"

namespace eigenbayes::detail {
namespace {

/// A measured power that is this close to a whole one is taken for it.
constexpr double power_margin = 0.01;
/// A pole is located to this many times the coordinates' resolution.
constexpr double finest_patch = 4;
/// Bounds may be infinite where the field is not, and poles may fill a line, so a search has
/// limits.
constexpr int most_patches = 2000;
constexpr int most_poles = 8;

struct Pole {
  Point xi;
  double power;
};

/// Looks for poles in one cell or on one facet at a time.
class PoleSearch {
 public:
  PoleSearch(const Mesh& mesh, const Coefficient& field) : mesh_(mesh), probe_(mesh, field) {}

  /// The strongest pole that is found, if it is as strong as 1/r.
  std::optional<Pole> strong_pole(int cell, int facet) {
    probe_.select(cell);
    whole_ = Patch::of(mesh_.reference(), facet);
    if (whole_.shape->dim == 0 || !is_unbounded(whole_)) return std::nullopt;
    size_ = last_size();
    // Halves in a random order lead to an ordinary point of a line of poles, and not to a corner.
    std::minstd_rand order;
    std::vector<Patch> open{whole_};
    Pole strongest{};
    for (int patches = 0, poles = 0; !open.empty() && patches < most_patches && poles < most_poles;
         ++patches) {
      const Patch patch = open.back();
      open.pop_back();
      if (!is_unbounded(patch)) continue;
      if (last_size() > finest_patch * probe_.resolution()) {
        const std::array parts = patch.split(last_longest(patch), 0.5);
        const std::size_t first = order() % 2;
        open.insert(open.end(), {parts[first], parts[1 - first]});
        continue;
      }
      ++poles;
      const Point xi = patch.at(patch.shape->centre());
      if (const double power = power_at(xi); power > strongest.power) strongest = {xi, power};
    }
    return strongest.power > 1 - power_margin ? std::optional(strongest) : std::nullopt;
  }

  /// Of the poles in the place that was searched last, by counting the patches that hold them at
  /// ever smaller sizes. It is 0 if bounds are too loose to tell.
  int codimension() {
    constexpr std::size_t most_halvings = 16;
    constexpr std::size_t enough_patches = 500;
    const int dim = whole_.shape->dim;
    if (dim == 1) return 1;
    std::vector<Patch> holding{whole_};
    Vector counts{1};
    for (double size = size_ / 2;
         counts.size() < 3 || (counts.size() < most_halvings && holding.size() < enough_patches);
         size /= 2) {
      for (std::vector<Patch> open = std::exchange(holding, {}); !open.empty();) {
        const Patch patch = open.back();
        open.pop_back();
        if (!is_unbounded(patch)) continue;
        if (last_size() <= size) {
          holding.push_back(patch);
        } else {
          std::ranges::copy(patch.split(last_longest(patch), 0.5), std::back_inserter(open));
        }
      }
      if (holding.empty()) return 0;
      counts.push_back(static_cast<double>(holding.size()));
    }
    const double growth = std::log2(counts.back() / counts[counts.size() - 3]) / 2;
    return dim - std::clamp(static_cast<int>(std::lround(growth)), 0, dim);
  }

  /// Rounded to the cell's size, so that a pole at zero is not named by its error.
  std::string place(const Pole& pole) {
    constexpr double shown = 1e-8;
    Point x = probe_.site(pole.xi).x;
    for (double& coordinate : x) coordinate = std::abs(coordinate) < shown * size_ ? 0 : coordinate;
    return format_point(x, mesh_.dim());
  }

 private:
  bool is_unbounded(const Patch& patch) {
    return std::isinf(probe_.enclose(patch, PatchProbe::Sides::closed).range.magnitude());
  }

  // These two are of the patch that was enclosed last.
  Patch::Edge last_longest(const Patch& patch) const {
    return longest_edge(patch, probe_.hull(), Gradient{});
  }
  double last_size() const {
    const Hull& hull = probe_.hull();
    double size = 0;
    for (int a = 0; a < hull.corner_count; ++a) {
      for (int b = 0; b < a; ++b) size = std::max(size, norm(hull.corners[a] - hull.corners[b]));
    }
    return size;
  }

  /// The largest power with which the field steadily grows along some rays to a point.
  double power_at(const Point& xi) {
    // The nearest value is taken well outside the patch that holds the pole.
    const double nearest = 1e4 * finest_patch * probe_.resolution() / size_;
    constexpr double ratio = 10;
    if (nearest * ratio * ratio > 1) return 0;
    // Rays end near the corners, but along no edge or diagonal.
    const Point inside = whole_.at({0.1 * std::numbers::sqrt2, 0.1 * std::numbers::pi, 0.23});
    double largest = 0;
    for (int v = 0; v < whole_.shape->vertex_count(); ++v) {
      constexpr double inwards = 1e-2;
      const Point ray = whole_.vertex(v) + inwards * (inside - whole_.vertex(v)) - xi;
      // Unlike the field's own values, bounds refuse nothing that rounding may do so near.
      const auto size_at = [&](double t) {
        return std::abs(probe_.enclose({whole_.shape, xi + t * ray, {}}).centre);
      };
      const double middle = size_at(nearest * ratio);
      const double inner_growth = size_at(nearest) / middle;
      const double outer_growth = middle / size_at(nearest * ratio * ratio);
      if (!std::isfinite(inner_growth + outer_growth)) continue;
      largest = std::max(largest, std::log(std::min(inner_growth, outer_growth)) / std::log(ratio));
    }
    return largest;
  }

  const Mesh& mesh_;
  PatchProbe probe_;
  Patch whole_;
  double size_ = 0;
};

bool may_have_poles(const Coefficient& field) { return !field.constant_by_region && field.bounds; }

void require_integrable_on(PoleSearch& search, const Coefficient& field, int cell, int facet,
                           int dim) {
  const std::optional<Pole> pole = search.strong_pole(cell, facet);
  if (!pole) return;
  if (pole->power < dim - power_margin) {
    const int codimension = search.codimension();
    if (codimension == 0 || pole->power < codimension - power_margin) return;
  }
  refuse(
      "{} is not integrable: it grows like 1/r^{:.2g} at a distance r from {}. Give the peak a "
      "width, as in 1/(r^2 + 1e-4), or move it out of the domain.",
      field.origin, pole->power, search.place(*pole));
}

bool is_on_boundary(const Mesh& mesh, int cell, const Point& xi) {
  // A curved side follows the true boundary only so closely.
  const double nearness = mesh.is_curved(cell) ? 1e-2 : 1e-6;
  for (int f = 0; f < mesh.reference().facet_count(); ++f) {
    if (mesh.cell_facets(cell)[f] == interior_facet) continue;
    const Patch side = Patch::of(mesh.reference(), f);
    const Point normal = cross(mesh.dim() > 1 ? side.axes[0] : Point{0, 1, 0},
                               mesh.dim() > 2 ? side.axes[1] : Point{0, 0, 1});
    if (std::abs(inner(normal, xi - side.origin)) < nearness) return true;
  }
  return false;
}

}  // namespace

void validate_field(const DistributedMesh& mesh, const Coefficient& field,
                    std::span<const Site> sites) {
  values_at(mesh, field, sites);
  require_integrable(mesh, field);
}

void require_integrable(const DistributedMesh& mesh, const Coefficient& field) {
  if (!may_have_poles(field)) return;
  mesh.comm().together([&] {
    PoleSearch search(mesh.local(), field);
    for (int cell = 0; cell < mesh.local().cell_count(); ++cell)
      require_integrable_on(search, field, cell, Patch::whole_cell, mesh.dim());
  });
}

void require_integrable(const DistributedMesh& mesh, const Coefficient& field,
                        const BoundaryOptions& boundary, int part) {
  if (!may_have_poles(field)) return;
  const Mesh& local = mesh.local();
  const std::vector<int> part_of = boundary.condition_of_labels(local);
  mesh.comm().together([&] {
    PoleSearch search(local, field);
    for (int cell = 0; cell < local.cell_count(); ++cell) {
      for (int f = 0; f < local.reference().facet_count(); ++f) {
        const int label = local.cell_facets(cell)[f];
        if (label != interior_facet && part_of[label] == part)
          require_integrable_on(search, field, cell, f, mesh.dim() - 1);
      }
    }
  });
}

void require_finite_resistance(const DistributedMesh& mesh, const Coefficient& conductivity) {
  if (!may_have_poles(conductivity)) return;
  const Coefficient resistivity = Coefficient::constant(1) / conductivity;
  mesh.comm().together([&] {
    PoleSearch search(mesh.local(), resistivity);
    for (int cell = 0; cell < mesh.local().cell_count(); ++cell) {
      const std::optional<Pole> pole = search.strong_pole(cell, Patch::whole_cell);
      // Heat flows around a zero that does not part the cell.
      if (!pole || is_on_boundary(mesh.local(), cell, pole->xi) || search.codimension() != 1)
        continue;
      refuse(
          "{} falls to zero at {}, where no heat could pass. It must be positive inside the "
          "domain: add its least value, or end the domain there with an insulated boundary.",
          conductivity.origin, search.place(*pole));
    }
  });
}

}  // namespace eigenbayes::detail
