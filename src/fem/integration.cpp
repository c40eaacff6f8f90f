#include "fem/integration.hpp"

#include <numeric>

#include "fem/assembly.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The error allowed on each patch, relative to the integral of the field's size over the domain.
constexpr double relative_tolerance = 1e-7;
/// Points on a side move this far inside, so that a jump along it is not taken for one within.
constexpr double inset = 1e-8;
/// They place a jump to 2^-14 of a patch.
constexpr int jump_bisections = 14;

/// An affine image of the reference cell inside it.
struct Patch {
  Point origin{};
  Frame frame;
  int depth = 0;
};

/// A Gauss rule, and a lower one on Lobatto nodes that also sees the corners and sides. Where the
/// two differ, the field is not resolved. One has a point in the middle and the other none, or
/// both would weigh a jump near the middle alike.
struct RulePair {
  RulePair(const ReferenceCell& cell, int degree) : gauss(gauss_rule(cell, degree + 2)) {
    const Lagrange& nodal = Lagrange::lobatto(cell.shape, degree + 2);
    check.weights = product(nodal.values_at(gauss.points), gauss.weights, Op::transposed);
    for (const Point& node : nodal.nodes()) {
      check.points.push_back(node + inset * (cell.centre() - node));
    }
  }
  Quadrature gauss;
  Quadrature check;
};

class FieldSampler {
 public:
  using Visit = std::function<void(const FieldSamples&)>;

  FieldSampler(const Space& space, const Coefficient& field)
      : space_(space),
        mesh_(space.mesh().local()),
        field_(field),
        map_(mesh_),
        large_(mesh_.reference(), std::min(space.degree(), highest_element_degree - 2)),
        medium_(mesh_.reference(), (space.degree() + 2) / 2),
        small_(mesh_.reference(), std::min(space.degree(), mesh_.dim() == 3 ? 1 : 2)),
        across_(gauss_rule(mesh_.reference().facet_cell(), 4)),
        along_(gauss_rule(ReferenceCell::cube(1), 2)),
        whole_basis_(space.element().values_at(large_.gauss.points)) {
    const ReferenceCell& cell = mesh_.reference();
    const std::vector<LatticeIndex> lattice = cell.lattice(2);
    const std::vector<int> parts = cell.subcells(2);
    for (std::size_t first = 0; first < parts.size(); first += cell.vertex_count()) {
      Patch& part = children_.emplace_back();
      part.origin = lattice_point(lattice[parts[first]], 2);
      for (int k = 0; k < cell.dim; ++k) {
        part.frame.columns[k] =
            lattice_point(lattice[parts[first + cell.axis_vertex(k)]], 2) - part.origin;
      }
    }
  }

  /// A rough integral of the field's size, to which errors are compared.
  double magnitude() {
    double sum = 0;
    // One point a cell samples the domain well only if there are many cells.
    constexpr int many_cells = 2000;
    const int per_axis = space_.mesh().total_cells() < many_cells ? 6 : 1;
    const Quadrature rule = gauss_rule(mesh_.reference(), per_axis);
    for (int cell = 0; cell < mesh_.cell_count(); ++cell) {
      map_.select(cell);
      sample(cell, {}, rule);
      for (int q = 0; q < rule.size(); ++q)
        sum += samples_.weights[q] * std::abs(samples_.values[q]);
    }
    return sum;
  }

  void run(double tolerance, const Visit& visit) {
    for (int cell = 0; cell < mesh_.cell_count(); ++cell) {
      map_.select(cell);
      descend(cell, {}, tolerance, visit);
    }
  }

 private:
  /// Fills samples_ and returns the integral.
  double sample(int cell, const Patch& patch, const Quadrature& rule) {
    const double patch_jacobian = std::abs(patch.frame.determinant());
    samples_.sites.resize(rule.size());
    samples_.weights.resize(rule.size());
    samples_.values.resize(rule.size());
    double sum = 0;
    for (int q = 0; q < rule.size(); ++q) {
      const Point xi = patch.origin + patch.frame * rule.points[q];
      const MappedPoint mapped = map_(xi);
      samples_.sites[q] = {cell, xi, mapped.x};
      samples_.weights[q] =
          rule.weights[q] * patch_jacobian * std::abs(mapped.jacobian.determinant());
      samples_.values[q] = field_.at(samples_.sites[q]);
      sum += samples_.weights[q] * samples_.values[q];
    }
    return sum;
  }

  /// Samples the patch, and says whether that was good enough. The decision involves nothing but
  /// the patch, so it does not depend on the partition.
  bool resolves(int cell, const Patch& patch, double tolerance) {
    // Shares of the domain: a narrow peak must be seen at all, and a jump must not go on for ever.
    const double largest_share = std::array{1.0 / 1024, 1.0 / 512, 1.0 / 512}[mesh_.dim() - 1];
    const double smallest_share = std::array{1e-6, 3e-6, 3e-5}[mesh_.dim() - 1];
    const double share = space_.mesh().cell_measures()[cell] * std::abs(patch.frame.determinant()) /
                         space_.mesh().measure();
    const RulePair& rules = patch.depth == 0 ? large_ : patch.depth == 1 ? medium_ : small_;
    if (field_.constant_by_region) {
      sample(cell, patch, rules.gauss);
      return true;
    }
    constexpr double rounding_margin = 1.001;  // a regular grid's cells can have just that share
    if (share > rounding_margin * largest_share) return false;
    const bool at_limit = share < smallest_share;
    const double lower = sample(cell, patch, rules.check);
    const double gap = std::abs(sample(cell, patch, rules.gauss) - lower);
    // The rules differ by a good part of a jump, but by very little of a smooth variation.
    constexpr double jump_share = 1e-3;
    constexpr double rounding = 1e-9;
    // A jump crosses many patches, whose errors add up, so it is held to less.
    constexpr double jump_tolerance = 1e-3;
    const auto [least, most] = std::minmax_element(samples_.values.begin(), samples_.values.end());
    const bool jumps = gap > share * space_.mesh().measure() *
                                 (jump_share * (*most - *least) + rounding * std::abs(*most));
    if (gap <= tolerance && !(jumps && gap > jump_tolerance * tolerance)) return true;
    if (!at_limit && gap > tolerance) return false;
    sample(cell, patch, rule_around_jump(cell, patch));
    own_points_ = true;
    return true;
  }

  /// A rule on parallel lines that cross a jump, each cut where bisection finds it.
  Quadrature rule_around_jump(int cell, const Patch& patch) {
    const ReferenceCell& reference = mesh_.reference();
    const auto value = [&](const Point& at) {
      const Point xi = patch.origin + patch.frame * (at + inset * (reference.centre() - at));
      return field_.at({cell, xi, map_(xi).x});
    };
    int axis = 0;
    double steepest = -1;
    for (int k = 0; k < reference.dim; ++k) {
      double change = 0;
      for (const Point& start : reference.vertices) {
        Point end = start;
        end[k] = 1;
        if (start[k] == 0 && reference.excess(end) <= 0)
          change += std::abs(value(end) - value(start));
      }
      if (change > steepest) std::tie(axis, steepest) = std::pair(k, change);
    }
    Quadrature rule;
    for (int line = 0; line < across_.size(); ++line) {
      const Point& foot = across_.points[line];
      const auto on_line = [&](double t) {
        Point at{t, foot[0], foot[1]};
        std::swap(at[0], at[axis]);
        return at;
      };
      const double length = reference.is_simplex ? 1 - foot[0] - foot[1] : 1;
      std::array<double, 2> ends{0, length};
      std::array<double, 2> values{value(on_line(0)), value(on_line(length))};
      for (int step = 0; step < jump_bisections && values[0] != values[1]; ++step) {
        const double middle = (ends[0] + ends[1]) / 2;
        const double there = value(on_line(middle));
        const int side = std::abs(there - values[0]) < std::abs(there - values[1]) ? 0 : 1;
        ends[side] = middle;
        values[side] = there;
      }
      const double cut = (ends[0] + ends[1]) / 2;
      for (const auto& [from, to] : {std::pair(0.0, cut), std::pair(cut, length)}) {
        for (int q = 0; q < along_.size(); ++q) {
          rule.points.push_back(on_line(std::lerp(from, to, along_.points[q][0])));
          rule.weights.push_back(across_.weights[line] * along_.weights[q] * (to - from));
        }
      }
    }
    return rule;
  }

  void descend(int cell, const Patch& patch, double tolerance, const Visit& visit) {
    own_points_ = patch.depth > 0;
    if (!resolves(cell, patch, tolerance)) {
      for (const Patch& part : children_) {
        Patch child{patch.origin + patch.frame * part.origin, {}, patch.depth + 1};
        for (int k = 0; k < 3; ++k) child.frame.columns[k] = patch.frame * part.frame.columns[k];
        descend(cell, child, tolerance, visit);
      }
      return;
    }
    Matrix basis;
    if (own_points_) {
      std::vector<Point> points;
      points.reserve(samples_.sites.size());
      for (const Site& site : samples_.sites) points.push_back(site.xi);
      basis = space_.element().values_at(points);
    }
    samples_.basis = own_points_ ? &basis : &whole_basis_;
    visit(samples_);
  }

  const Space& space_;
  const Mesh& mesh_;
  const Coefficient& field_;
  CellMap map_;
  RulePair large_;
  RulePair medium_;  ///< for patches of half the size, and the next for all smaller ones
  RulePair small_;
  Quadrature across_;
  Quadrature along_;
  Matrix whole_basis_;
  std::vector<Patch> children_;
  FieldSamples samples_;
  bool own_points_ = false;  ///< whether the samples are not at the points of whole_basis_
};

}  // namespace

void sample_field(const Space& space, const Coefficient& field,
                  const std::function<void(const FieldSamples&)>& visit) {
  FieldSampler sampler(space, field);
  double magnitude = 0;
  if (!field.constant_by_region) space.comm().together([&] { magnitude = sampler.magnitude(); });
  const double tolerance = relative_tolerance * space.comm().sum(magnitude);
  space.comm().together([&] { sampler.run(tolerance, visit); });
}

Vector local_load(const Space& space, const Coefficient& field) {
  Vector load(space.size());
  sample_field(space, field, [&](const FieldSamples& samples) {
    const std::span<const int> nodes = space.cell_nodes(samples.sites[0].cell);
    for (int q = 0; q < samples.basis->rows(); ++q) {
      const double weight = samples.weights[q] * samples.values[q];
      for (int n = 0; n < std::ssize(nodes); ++n) load[nodes[n]] += weight * (*samples.basis)(q, n);
    }
  });
  return load;
}

Vector load_vector(const Space& space, const Coefficient& field) {
  Vector load = local_load(space, field);
  space.layout().sum_shared(as_writable_column(load));
  return load;
}

double integral(const Space& space, const Coefficient& field) {
  double sum = 0;
  sample_field(space, field,
               [&](const FieldSamples& samples) { sum += dot(samples.weights, samples.values); });
  return space.comm().sum(sum);
}

double l2_norm(const Space& space, const Coefficient& field) {
  const auto square = [&](const Site& site) { return std::pow(field.at(site), 2); };
  return std::sqrt(integral(space, {square, field.constant_by_region}));
}

double l2_distance(const Space& space, const Coefficient& field, std::span<const double> function) {
  double sum = 0;
  sample_field(space, field, [&](const FieldSamples& samples) {
    const std::span<const int> nodes = space.cell_nodes(samples.sites[0].cell);
    for (int q = 0; q < samples.basis->rows(); ++q) {
      double gap = samples.values[q];
      for (int n = 0; n < std::ssize(nodes); ++n)
        gap -= (*samples.basis)(q, n) * function[nodes[n]];
      sum += samples.weights[q] * gap * gap;
    }
  });
  return std::sqrt(space.comm().sum(sum));
}

Vector unseen_variation(const Space& space, const Coefficient& field) {
  const Mesh& mesh = space.mesh().local();
  Vector unseen(mesh.cell_count());
  if (field.constant_by_region) return unseen;
  Vector integrals(mesh.cell_count());
  sample_field(Space(space.mesh(), 1), field, [&](const FieldSamples& samples) {
    integrals[samples.sites[0].cell] += dot(samples.weights, samples.values);
  });
  const double total = space.comm().sum(std::accumulate(integrals.begin(), integrals.end(), 0.0));
  const std::vector<Site> sites = sites_in_every_cell(mesh, assembly_rule(space).points);
  const Vector values = values_at(space.mesh(), field, sites);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::size_t per_cell = sites.size() / mesh.cell_count();
    const auto seen = std::span(values).subspan(cell * per_cell, per_cell);
    const auto [least, most] = std::minmax_element(seen.begin(), seen.end());
    const double measure = space.mesh().cell_measures()[cell];
    // How far the integral lies outside measure * [least, most], widened for its own error.
    unseen[cell] = std::max({0.0, integrals[cell] - 1.0001 * measure * *most,
                             0.9999 * measure * *least - integrals[cell]}) /
                   total;
  }
  return unseen;
}

Vector values_at(const DistributedMesh& mesh, const Coefficient& field,
                 std::span<const Site> sites) {
  Vector values;
  values.reserve(sites.size());
  mesh.comm().together([&] {
    for (const Site& site : sites) {
      values.push_back(field.at(site));
    }
  });
  return values;
}

}  // namespace eigenbayes::detail
