#include "problem/domain.hpp"

#include <fmt/core.h>
#include <climits>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "fem/subdivision.hpp"
#include "mesh/refinement.hpp"
#include "problem/discretisation.hpp"

namespace eigenbayes::detail {
namespace {

using Source = MeshOptions::Source;

/// What waves must meet on the first mesh where no eigenvalue is asked for.
constexpr double rough_tolerance = 1e-2;
/// What gives the variance of a whole series to a percent.
constexpr double whole_series_tolerance = 3e-3;
/// Where the mesh is dear, in a solid or under a chain. The last modes have this error, and the
/// tail's variance makes up for most of it.
constexpr double thrifty_series_tolerance = 2e-2;
/// Enough cells for an average over the domain.
constexpr double coarse_cells = 500;

/// The measure of a cell of unit size, as Gmsh makes them.
double unit_cell_measure(Shape shape) {
  return shape == Shape::triangle ? 0.433 : shape == Shape::tetrahedron ? 0.21 : 1;
}

/// The k h at which elements of degree p reach the tolerance with a margin. In one dimension the
/// relative error is (k h)^(2p) (p! / (2p)!)^2 / (2p + 1). The factors are measured.
double resolvable_kh(Shape shape, int degree, double tolerance) {
  const double margin = tolerance < thrifty_series_tolerance ? 8 : 5;
  const double ratio = std::tgamma(2.0 * degree + 1) / std::tgamma(degree + 1.0);
  const double phase =
      std::pow(tolerance / margin * (2 * degree + 1) * ratio * ratio, 0.5 / degree);
  return phase * (shape == Shape::tetrahedron ? 0.9 : shape == Shape::hexahedron ? 1.2 : 1.08);
}

}  // namespace

double MeshPlan::nodes() const {
  return cells * ReferenceCell::of(shape).measure() * std::pow(degree, dim()) + 1;
}

// A Matérn field is rough and has a coordinate at every node, so a high degree would not pay. Under
// a series it brings the answer several times as close for as many nodes, but a conductivity is
// assembled at every step, which on tetrahedra it makes too dear. Chains on a box need no assembly.
int Domain::preferred_degree(Shape shape) const {
  const bool solid = ReferenceCell::of(shape).dim == 3;
  const bool series = goal_.needs.is_spectral;
  if (goal_.solves_every_step) {
    if (!series) return 2;
    if (shape != Shape::hexahedron) return solid ? 3 : 6;
    return options_.source == MeshOptions::Source::box && mesh_is_free() ? 7 : 5;
  }
  if (!series) return solid ? 3 : 4;
  // Cells that are graded towards sensors are many, whatever their degree.
  if (eigenvalue_tolerance() > options_.tolerance) return solid ? 4 : 6;
  return solid ? 5 : 7;
}

double Domain::eigenvalue_tolerance() const {
  const bool is_a_means =
      goal_.needs.is_whole && !goal_.is_for_basis && !options_.tolerance_is_given;
  if (!is_a_means) return options_.tolerance;
  const bool is_dear = dim() == 3 || (dim() == 2 && goal_.solves_every_step);
  return is_dear ? thrifty_series_tolerance : whole_series_tolerance;
}

int Domain::highest_degree(Shape shape) const { return preferred_degree(shape) + 2; }

std::string MeshOptions::key() const {
  const Vector numbers{static_cast<double>(source),
                       scale,
                       static_cast<double>(box_dim),
                       ellipsoid.angle,
                       size.value_or(0),
                       static_cast<double>(degree.value_or(0)),
                       tolerance,
                       has_cracks ? 1.0 : 0.0,
                       static_cast<double>(subdivide)};
  const std::array points{box.lower, box.upper, ellipsoid.semi_axes, ellipsoid.centre};
  return fmt::format("{} {}", file.string(),
                     fingerprint(numbers, points, vertices, cells.value_or(std::array<int, 3>{})));
}

std::string Domain::size_key() const {
  if (options_.subdivide > 1) return "mesh.subdivide";
  if (options_.cells) return "mesh.cells";
  if (options_.size) return "mesh.size";
  if (options_.degree) return "mesh.degree";
  const bool is_strict = options_.tolerance < MeshOptions().tolerance;
  return goal_.needs.is_spectral && is_strict ? "mesh.tolerance" : goal_.needs.key;
}

Domain::Domain(MeshOptions options, Origins origin, Comm world, Log& log, const MeshUse& use)
    : options_(std::move(options)), origin_(std::move(origin)), world_(std::move(world)) {
  Box bounds;
  switch (options_.source) {
    case Source::file:
      load_file(use, log);
      return;
    case Source::box:
      shape_ = ReferenceCell::cube(options_.box_dim).shape;
      bounds = options_.box;
      measure_ = 1;
      for (int k = 0; k < dim(); ++k) measure_ *= bounds.extent()[k];
      break;
    case Source::ellipsoid: {
      const Point& axes = options_.ellipsoid.semi_axes;
      shape_ = ReferenceCell::simplex(options_.ellipsoid.dim).shape;
      bounds = {-1.0 * axes, axes};
      measure_ = std::numbers::pi * axes[0] * axes[1] * (dim() == 3 ? 4 * axes[2] / 3 : 1);
      break;
    }
    case Source::polygon:
      for (const Point& vertex : options_.vertices) bounds.include(vertex);
      measure_ = polygon_area(options_.vertices, origin_("mesh.vertices"));
      break;
  }
  diameter_ = bounds.diameter();
  extent_ = bounds.extent();
}

bool Domain::mesh_is_free() const {
  return !options_.size && !options_.cells && options_.subdivide == 1 &&
         !(options_.source == Source::file && options_.degree);
}

std::array<double, 3> Domain::box_cells(double size) const {
  constexpr double rounding = 1e-9;  // must not add a cell where the size divides the side
  std::array<double, 3> cells{1, 1, 1};
  for (int k = 0; k < dim(); ++k) {
    cells[k] = options_.cells ? (*options_.cells)[k]
                              : std::ceil(options_.box.extent()[k] / size - rounding);
  }
  // The sides of the prior's blocks should be sides of cells.
  const std::vector<int>& blocks = goal_.needs.blocks;
  for (int k = 0; k < dim() && !blocks.empty() && !options_.cells; ++k) {
    const int along_axis = blocks[k % blocks.size()];
    cells[k] = along_axis * std::ceil(cells[k] / along_axis);
  }
  return cells;
}

MeshPlan Domain::plan_with(int degree, double size) const {
  MeshPlan plan{shape_, degree, size, measure_ / unit_cell_measure(shape_) / std::pow(size, dim())};
  if (is_box()) {
    const std::array<double, 3> cells = box_cells(size);
    plan.cells = cells[0] * cells[1] * cells[2];
  }
  plan.cells = std::max(plan.cells, loaded_cells_ * std::pow(options_.subdivide, dim()));
  return plan;
}

MeshPlan Domain::plan(double wavenumber) const {
  const double wanted = goal_.needs.is_spectral ? eigenvalue_tolerance() : rough_tolerance;
  const auto size_for = [&](int degree, double tolerance) {
    return std::min(degree * goal_.needs.node_spacing,
                    resolvable_kh(shape_, degree, tolerance) / wavenumber);
  };
  // The size of the cells that the user fixed or that the file has.
  double given = options_.size.value_or(infinity);
  if (loaded_cells_ > 0) {
    given = std::min(given,
                     std::pow(measure_ / loaded_cells_ / unit_cell_measure(shape_), 1.0 / dim()));
  }
  given /= options_.subdivide;
  for (int k = 0; k < dim() && options_.cells; ++k) {
    given = std::max(k == 0 ? 0 : given, options_.box.extent()[k] / (*options_.cells)[k]);
  }
  // Where the user sets the cells for a conductivity, a low degree is tried first, as it is
  // fastest.
  int degree = options_.degree.value_or(goal_.solves_every_step && !mesh_is_free() ? 1 : 2);
  const int highest = mesh_is_free() ? preferred_degree(shape_) : highest_degree(shape_);
  // A linear problem's readings need more than its last modes, and get it cheapest from the degree.
  const double for_degree =
      goal_.needs.is_spectral && !goal_.solves_every_step
          ? std::min(wanted, std::max(whole_series_tolerance, options_.tolerance))
          : wanted;
  while (degree_is_free() && degree < highest && size_for(degree, for_degree) < given) ++degree;
  // A few cells across the domain at the least, or the estimate of the error could miss a feature.
  const int least_cells_across = dim() == 1 ? 8 : dim() == 2 ? 3 : 2;
  const double coarsest = std::pow(measure_, 1.0 / dim()) / least_cells_across;
  return plan_with(degree,
                   mesh_is_free() ? std::min({size_for(degree, wanted), given, coarsest}) : given);
}

Mesh Domain::build(const MeshPlan& plan) const {
  Mesh mesh;
  world_.on_root([&] {
    switch (options_.source) {
      case Source::file: {
        // Where the user's mesh has nearly enough cells, the error estimate decides about them.
        constexpr double tolerated_ratio = 1.5;
        const bool too_coarse = plan.cells > tolerated_ratio * loaded_cells_;
        // Gmsh's longest edges exceed the size that it was asked for by about this factor.
        const double edge_per_size = dim() == 1 ? 1.000001 : dim() == 2 ? 1.5 : 2.0;
        mesh = too_coarse ? refine_to_size(loaded_, edge_per_size * plan.size) : loaded_;
        break;
      }
      case Source::box: {
        const auto [nx, ny, nz] = box_cells(plan.size);
        mesh = box_mesh(dim(), options_.box, {int(nx), int(ny), int(nz)});
        break;
      }
      case Source::ellipsoid:
        mesh = ellipsoid_mesh(options_.ellipsoid, plan.size, plan.degree, options_.tolerance,
                              origin_("mesh.semi_axes"));
        break;
      case Source::polygon:
        mesh = polygon_mesh(options_.vertices, plan.size, origin_("mesh.vertices"));
        break;
    }
  });
  return mesh;
}

int Domain::subdivision(const MeshPlan& plan) const {
  constexpr double first_cells = large_mesh_cells / 3;
  constexpr int most_parts = 10;
  if (options_.source == Source::file || plan.cells <= large_mesh_cells) return options_.subdivide;
  return std::min(most_parts,
                  static_cast<int>(std::ceil(std::pow(plan.cells / first_cells, 1.0 / dim()))));
}

double Domain::cells_held_whole(const MeshPlan& plan) const {
  if (mesh_is_free()) return plan.cells;
  return is_box() && plan.cells > large_mesh_cells
             ? 0
             : plan.cells / std::pow(subdivision(plan), dim());
}

Mesh Domain::build_part(const MeshPlan& plan, const ProcessGrid& grid) const {
  if (cells_held_whole(plan) == 0) {
    const auto [nx, ny, nz] = box_cells(plan.size);
    if ((nx + 1) * (ny + 1) * (nz + 1) > INT_MAX)
      refuse("{} makes over 2^31 vertices. Ask for less.", origin_(size_key()));
    return box_part(dim(), options_.box, {int(nx), int(ny), int(nz)}, grid.space);
  }
  const int parts = subdivision(plan);
  MeshPlan first = plan;
  first.size *= parts;
  first.cells /= std::pow(parts, dim());
  Mesh part = distribute(grid, build(first));
  loaded_ = {};
  if (parts == 1) return part;
  return subdivide(DistributedMesh(grid.space, DistributedMesh::Part{std::move(part)}), parts);
}

std::shared_ptr<const Domain::Sample> Domain::sample() const {
  if (options_.source == Source::file) return sample_;
  return std::make_shared<Sample>(
      Sample{build(plan_with(1, std::pow(measure_ / coarse_cells, 1.0 / dim())))});
}

}  // namespace eigenbayes::detail
