#include "mesh/shapes.hpp"

#include <bit>
#include <numbers>

#include "core/error.hpp"
#include "mesh/drawing_mesher.hpp"
#include "mesh/lagrange.hpp"

namespace eigenbayes::detail {
namespace {

/// The geometry's error is held to this share of the tolerance.
constexpr double geometry_share = 1e-2;
/// Beyond this ratio of its axes an ellipse goes to Gmsh, as a stretched disc's cells are too flat.
constexpr double most_stretch = 2.5;

Groups one_group(const std::string& name) { return {{1}, {name}, {{1}}}; }

std::int64_t volume(const LatticeIndex& sides) {
  return std::int64_t{sides[0]} * sides[1] * sides[2];
}

/// Some cells of a tensor grid.
struct BoxGrid {
  BoxGrid(int dim, const Box& extent, const std::array<int, 3>& cells)
      : box(extent), counts{cells[0], dim > 1 ? cells[1] : 1, dim > 2 ? cells[2] : 1} {
    mesh.shape = ReferenceCell::cube(dim).shape;
    mesh.regions = one_group("domain");
    for (int side = 0; side < 2 * dim; ++side) {
      mesh.boundaries.tags.push_back(side + 1);
      mesh.boundaries.names.emplace_back(
          std::array{"left", "right", "bottom", "top", "back", "front"}[side]);
      mesh.boundaries.tags_of_label.push_back({side + 1});
    }
  }

  void add(const LatticeIndex& origin) {
    const ReferenceCell& cube = mesh.reference();
    std::array<int, 8> vertices{};
    std::array<Point, 8> nodes{};
    std::array<unsigned, 8> sides{};
    for (int v = 0; v < cube.vertex_count(); ++v) {
      LatticeIndex at{};
      for (int k = 0; k < cube.dim; ++k) {
        at[k] = origin[k] + (v >> k & 1);
        nodes[v][k] = std::lerp(box.lower[k], box.upper[k], static_cast<double>(at[k]) / counts[k]);
        sides[v] |= (at[k] == 0 ? 1U << 2 * k : 0) | (at[k] == counts[k] ? 2U << 2 * k : 0);
      }
      vertices[v] = at[0] + (counts[0] + 1) * (at[1] + (counts[1] + 1) * at[2]);
    }
    std::array<int, 6> labels{};
    for (int f = 0; f < cube.facet_count(); ++f) {
      unsigned shared = ~0U;
      for (const int v : cube.facets[f].vertices) shared &= sides[v];
      labels[f] = shared == 0 ? interior_facet : std::countr_zero(shared);
    }
    mesh.add_cell(std::span(vertices).first(cube.vertex_count()),
                  std::span(nodes).first(cube.vertex_count()), 0,
                  std::span(labels).first(cube.facet_count()));
  }

  /// Halves a block of cells again and again, and adds those whose place in that order is `wanted`.
  void add_in_order(LatticeIndex origin, LatticeIndex sides, std::int64_t first, Range wanted) {
    if (first >= wanted.end || first + volume(sides) <= wanted.begin) return;
    if (volume(sides) == 1) return add(origin);
    const auto axis = std::ranges::max_element(sides) - sides.begin();
    const int whole = std::exchange(sides[axis], sides[axis] / 2);
    add_in_order(origin, sides, first, wanted);
    first += volume(sides);
    origin[axis] += sides[axis];
    sides[axis] = whole - sides[axis];
    add_in_order(origin, sides, first, wanted);
  }

  Box box;
  LatticeIndex counts;
  Mesh mesh;
};

/// Carries a point of the cross-polytope |y|_1 <= 1 into the unit ball: shells near the centre
/// keep their shape, and the outermost becomes the sphere.
Point inflate(const Point& y) {
  const double shell = std::abs(y[0]) + std::abs(y[1]) + std::abs(y[2]);
  if (shell == 0) return y;
  return (1 + std::sqrt(shell) * (shell / norm(y) - 1)) * y;
}

/// Bends a simplex so that the side spanned by its vertices on the unit sphere lies on it.
/// There 1 - |x|^2 is the quadratic `sag`, which is smooth inside the cell and agrees between
/// neighbours, so the elements keep their full order.
std::vector<Point> bend_to_sphere(const std::vector<Point>& corners,
                                  const std::vector<bool>& on_sphere, const Lagrange& lattice) {
  std::vector<Point> nodes;
  for (const Point& xi : lattice.nodes()) {
    const std::array<double, 4> weights{1 - xi[0] - xi[1] - xi[2], xi[0], xi[1], xi[2]};
    Point x{};
    double sag = 0;
    for (std::size_t i = 0; i < corners.size(); ++i) {
      x = x + weights[i] * corners[i];
      for (std::size_t j = 0; j < i; ++j) {
        const Point chord = corners[i] - corners[j];
        if (on_sphere[i] && on_sphere[j]) sag += weights[i] * weights[j] * inner(chord, chord);
      }
    }
    nodes.push_back((1 / std::sqrt(1 - sag)) * x);
  }
  return nodes;
}

/// Each orthant of the cross-polytope is a reference simplex, cut into rings^dim cells.
Mesh unit_ball(int dim, int rings, int order) {
  const ReferenceCell& simplex = ReferenceCell::simplex(dim);
  const std::vector<LatticeIndex> lattice = simplex.lattice(rings);
  const std::vector<int> cells = simplex.subcells(rings);
  Mesh mesh;
  mesh.shape = simplex.shape;
  mesh.order = order;
  std::map<LatticeIndex, int> numbers;
  for (int orthant = 0; orthant < 1 << dim; ++orthant) {
    for (std::size_t first = 0; first < cells.size(); first += dim + 1) {
      std::vector<int> vertices;
      std::vector<Point> nodes;
      std::vector<bool> on_sphere;
      for (int v = 0; v <= dim; ++v) {
        LatticeIndex index = lattice[cells[first + v]];
        on_sphere.push_back(index[0] + index[1] + index[2] == rings);
        for (int k = 0; k < dim; ++k) index[k] *= (orthant >> k & 1) != 0 ? -1 : 1;
        vertices.push_back(numbers.try_emplace(index, std::ssize(numbers)).first->second);
        nodes.push_back(inflate(lattice_point(index, rings)));
      }
      if (std::count(on_sphere.begin(), on_sphere.end(), true) > 1) {
        nodes = bend_to_sphere(nodes, on_sphere, Lagrange::equispaced(mesh.shape, order));
      }
      std::vector<int> facets;
      for (const Entity& facet : simplex.facets) {
        const bool outside = std::all_of(facet.vertices.begin(), facet.vertices.end(),
                                         [&](int v) { return on_sphere[v]; });
        facets.push_back(outside ? 0 : interior_facet);
      }
      mesh.add_cell(vertices, nodes, 0, facets);
    }
  }
  return mesh;
}

Mesh stretched_ball(const Ellipsoid& shape, double size, int least_order, double tolerance) {
  const int dim = shape.dim;
  double mean_axis = 1;
  for (int k = 0; k < dim; ++k) mean_axis *= std::pow(shape.semi_axes[k], 1.0 / dim);
  // With these factors the largest cells are about as large as Gmsh makes them at this size.
  const double rings_per_size = dim == 2 ? 1.48 : 1.35;
  const double longest = *std::max_element(shape.semi_axes.begin(), shape.semi_axes.end());
  const int least_rings = dim == 2 ? 4 : 3;
  const int rings =
      std::max(least_rings,
               static_cast<int>(std::ceil(rings_per_size * std::sqrt(mean_axis * longest) / size)));
  // Interpolating an arc of angle t at order q misplaces it by about (t / 4)^(q + 1) of the radius.
  // The mean arc is t = pi / (2 rings), and the first factor allows for wider ones.
  const auto error_at = [&](int order) {
    return std::pow((dim == 2 ? 1.2 : 1.5) * std::numbers::pi / 8 / rings, order + 1);
  };
  const int highest = dim == 2 ? 10 : 8;
  int order = std::clamp(least_order, 2, highest);
  while (order < highest && error_at(order) > geometry_share * tolerance) ++order;
  Mesh mesh = unit_ball(dim, rings, order);
  mesh.geometry_error = error_at(order);
  for (Point& node : mesh.nodes) {
    for (int k = 0; k < dim; ++k) node[k] *= shape.semi_axes[k];
  }
  return mesh;
}

Mesh slender_ellipse(const Ellipsoid& shape, double size, double tolerance,
                     const std::string& source) {
  const auto [shorter, longer] = std::minmax(shape.semi_axes[0], shape.semi_axes[1]);
  Mesh mesh = mesh_own_drawing(
      fmt::format("SetFactory(\"OpenCASCADE\");\nDisk(1) = {{0, 0, 0, 1, {:.13g}}};\n",
                  shorter / longer),
      {4, size / longer, tolerance, most_geometry_share * tolerance}, source);
  scale_mesh(mesh, longer);
  if (shape.semi_axes[0] < shape.semi_axes[1]) {
    for (Point& node : mesh.nodes) std::swap(node[0], node[1]);
  }
  return mesh;
}

/// Twice the signed area of the triangle: positive if it runs anticlockwise.
double orientation(const Point& a, const Point& b, const Point& c) {
  return cross(b - a, c - a)[2];
}

bool segments_meet(const Point& a, const Point& b, const Point& c, const Point& d) {
  for (int k = 0; k < 2; ++k) {
    if (std::max(a[k], b[k]) < std::min(c[k], d[k])) return false;
    if (std::max(c[k], d[k]) < std::min(a[k], b[k])) return false;
  }
  return orientation(a, b, c) * orientation(a, b, d) <= 0 &&
         orientation(c, d, a) * orientation(c, d, b) <= 0;
}

}  // namespace

void scale_mesh(Mesh& mesh, double factor, const Point& then_shift) {
  for (Point& node : mesh.nodes) node = factor * node + then_shift;
}

Mesh box_mesh(int dim, const Box& box, const std::array<int, 3>& cells) {
  BoxGrid grid(dim, box, cells);
  const LatticeIndex n = grid.counts;
  for (int cell = 0; cell < n[0] * n[1] * n[2]; ++cell)
    grid.add({cell % n[0], cell / n[0] % n[1], cell / n[0] / n[1]});
  return sorted_in_space(grid.mesh);
}

Mesh box_part(int dim, const Box& box, const std::array<int, 3>& cells, const Comm& comm) {
  BoxGrid grid(dim, box, cells);
  grid.add_in_order({}, grid.counts, 0, comm.share(volume(grid.counts)));
  return std::move(grid.mesh);
}

Mesh ellipsoid_mesh(const Ellipsoid& shape, double size, int least_order, double tolerance,
                    const std::string& source) {
  const auto axes = std::span(shape.semi_axes).first(shape.dim);
  const auto [shortest, longest] = std::minmax_element(axes.begin(), axes.end());
  // Stretching flattens the cells. In 3D that is the lesser evil, as Gmsh folds its curved ones.
  Mesh mesh = shape.dim == 2 && *longest > most_stretch * *shortest
                  ? slender_ellipse(shape, size, tolerance, source)
                  : stretched_ball(shape, size, least_order, tolerance);
  mesh.regions = one_group("domain");
  mesh.boundaries = one_group("boundary");
  const double cosine = std::cos(shape.angle);
  const double sine = std::sin(shape.angle);
  const Frame rotation{{Point{cosine, sine, 0}, Point{-sine, cosine, 0}, Point{0, 0, 1}}};
  for (Point& node : mesh.nodes) node = shape.centre + rotation * node;
  return sorted_in_space(mesh);
}

double polygon_area(const std::vector<Point>& vertices, const std::string& source) {
  const std::size_t count = vertices.size();
  double area = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Point& next = vertices[(i + 1) % count];
    area += orientation(vertices[0], vertices[i], next) / 2;
    for (std::size_t j = i + 2; j < count - (i == 0 ? 1 : 0); ++j) {
      if (segments_meet(vertices[i], next, vertices[j], vertices[(j + 1) % count])) {
        refuse(
            "{}: sides {} and {} touch or cross. List each corner once, in order around the "
            "polygon.",
            source, i + 1, j + 1);
      }
    }
  }
  if (area == 0) refuse("{}: the corners lie on one line and enclose no area.", source);
  return std::abs(area);
}

Mesh polygon_mesh(const std::vector<Point>& vertices, double size, const std::string& source) {
  // Gmsh has absolute tolerances, so it gets the polygon at unit size, rounded so that the user's
  // units cannot change the triangulation.
  const Box bounds = bounding_box(vertices);
  const double unit = bounds.diameter();
  const std::size_t count = vertices.size();
  std::string drawing;
  for (std::size_t i = 0; i < count; ++i) {
    const Point at = (1 / unit) * (vertices[i] - bounds.lower);
    drawing += fmt::format("Point({}) = {{{:.13f}, {:.13f}, 0, {:.6g}}};\n", i + 1, at[0], at[1],
                           size / unit);
  }
  for (std::size_t i = 1; i <= count; ++i) {
    drawing +=
        fmt::format("Line({0}) = {{{0}, {1}}}; Physical Curve({0}) = {{{0}}};\n", i, i % count + 1);
  }
  drawing += fmt::format(
      "Curve Loop(1) = {{1:{0}}}; Plane Surface(1) = {{1}};\n"
      "Physical Curve(\"boundary\", {1}) = {{1:{0}}}; Physical Surface(\"domain\", 1) = {{1}};\n",
      count, count + 1);
  Mesh mesh = mesh_own_drawing(drawing, {}, source);
  scale_mesh(mesh, unit, bounds.lower);
  return mesh;
}

}  // namespace eigenbayes::detail
