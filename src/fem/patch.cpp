#include "fem/patch.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// An enclosure takes about as long as this many values.
constexpr int enclosure_cost = 10;
/// The values that one cell may take: some seconds' worth.
constexpr std::int64_t most_work = 50'000'000;
/// Of a coordinate: some tens of roundings, which a formula may gather.
constexpr double relative_resolution = 1e-14;

/// The patch's length, area or volume for each unit of its shape's.
double stretch(const Patch& patch, const Frame& jacobian) {
  if (patch.shape->dim == 0) return 1;
  const Point first = jacobian * patch.axes[0];
  if (patch.shape->dim == 1) return norm(first);
  const Point area = cross(first, jacobian * patch.axes[1]);
  return patch.shape->dim == 2 ? norm(area) : std::abs(inner(area, jacobian * patch.axes[2]));
}

}  // namespace

Patch Patch::of(const ReferenceCell& cell, int facet) {
  if (facet == whole_cell) {
    Patch patch{&cell, {}, {}};
    for (int k = 0; k < cell.dim; ++k) patch.axes[k][k] = 1;
    return patch;
  }
  const std::vector<int>& corners = cell.facets[facet].vertices;
  Patch patch{&cell.facet_cell(), cell.vertices[corners[0]], {}};
  for (int k = 0; k < cell.dim - 1; ++k)
    patch.axes[k] = cell.vertices[corners[k + 1]] - patch.origin;
  return patch;
}

std::span<const Patch::Edge> Patch::edges() const {
  static constexpr std::array<Edge, 6> of_simplex{{{0, 1}, {0, 2}, {1, 2}, {0, 3}, {1, 3}, {2, 3}}};
  static constexpr std::array<Edge, 3> of_cube{{{0, 1}, {0, 2}, {0, 4}}};
  const std::size_t dim = shape->dim;
  if (shape->is_simplex) return {of_simplex.data(), dim * (dim + 1) / 2};
  return {of_cube.data(), dim};
}

double Patch::extent() const {
  Box box;
  for (int v = 0; v < shape->vertex_count(); ++v) box.include(vertex(v));
  return std::ranges::max(box.extent());
}

std::array<Patch, 2> Patch::split(Edge edge, double fraction) const {
  const auto [from, to] = edge;
  const Point step = fraction * (vertex(to) - vertex(from));
  std::array parts{*this, *this};
  auto& [near, far] = parts;
  const int axis = shape->is_simplex ? to - 1 : to / 2;
  near.axes[axis] = from == 0 ? step : axes[from - 1] + step;
  if (from > 0) {
    far.axes[from - 1] = near.axes[axis];
    return parts;
  }
  far.origin = origin + step;
  for (int k = 0; k < shape->dim; ++k) {
    if (shape->is_simplex || k == axis) far.axes[k] = axes[k] - step;
  }
  return parts;
}

std::vector<Patch> Patch::simplices() const {
  std::vector<Patch> parts;
  std::array order{0, 1, 2};
  do {
    Patch& part = parts.emplace_back(Patch{&ReferenceCell::simplex(shape->dim), origin, {}});
    Point path{};
    for (int k = 0; k < shape->dim; ++k) part.axes[k] = path = path + axes[order[k]];
  } while (std::next_permutation(order.begin(), order.begin() + shape->dim));
  return parts;
}

Patch Patch::turned(int from, std::span<const int> to) const {
  Patch result{shape, vertex(from), {}};
  for (int k = 0; k < shape->dim; ++k) result.axes[k] = vertex(to[k]) - result.origin;
  return result;
}

PatchProbe::PatchProbe(const Mesh& mesh, const Coefficient& field)
    : mesh_(mesh), field_(field), map_(mesh) {}

void PatchProbe::select(int cell) {
  cell_ = cell;
  map_.select(cell);
  curvature_ = map_.is_affine() ? std::optional(0.0) : std::nullopt;
  work_ = 0;
  resolution_ = 0;
  for (const Point& node : mesh_.cell_nodes(cell)) {
    for (const double coordinate : node)
      resolution_ = std::max(resolution_, relative_resolution * std::abs(coordinate));
  }
}

double PatchProbe::value(const Point& xi) {
  ++work_;
  return field_.at(site(xi));
}

double PatchProbe::measure(const Patch& patch) {
  const Point middle = map_.is_affine() ? patch.origin : patch.at(patch.shape->centre());
  const int dim = patch.shape->dim;
  const int factorial = !patch.shape->is_simplex || dim < 2 ? 1 : dim == 2 ? 2 : 6;
  return stretch(patch, map_(middle).jacobian) / factorial;
}

void PatchProbe::place(const Patch& patch, const Quadrature& rule, FieldSamples& samples) {
  samples.sites.resize(rule.size());
  samples.weights.resize(rule.size());
  if (!map_.is_affine()) {
    for (int q = 0; q < rule.size(); ++q) {
      const Point xi = patch.at(rule.points[q]);
      const MappedPoint mapped = map_(xi);
      samples.sites[q] = {cell_, xi, mapped.x};
      samples.weights[q] = rule.weights[q] * stretch(patch, mapped.jacobian);
    }
    return;
  }
  const auto [origin, jacobian] = map_(patch.origin);
  const Patch image{patch.shape,
                    origin,
                    {jacobian * patch.axes[0], jacobian * patch.axes[1], jacobian * patch.axes[2]}};
  const double factor = stretch(patch, jacobian);
  for (int q = 0; q < rule.size(); ++q) {
    samples.sites[q] = {cell_, patch.at(rule.points[q]), image.at(rule.points[q])};
    samples.weights[q] = rule.weights[q] * factor;
  }
}

double PatchProbe::sample(const Patch& patch, const Quadrature& rule, FieldSamples& samples) {
  place(patch, rule, samples);
  samples.values.resize(rule.size());
  work_ += rule.size();
  double sum = 0;
  double measure = 0;
  for (int q = 0; q < rule.size(); ++q) {
    samples.values[q] = field_.at(samples.sites[q]);
    sum += samples.weights[q] * samples.values[q];
    measure += samples.weights[q];
  }
  return measure > 0 ? sum / measure : 0;
}

/// The largest second derivative of the cell's map, from the Jacobian's differences on a lattice.
double PatchProbe::curvature() {
  if (curvature_) return *curvature_;
  const std::vector<Point>& points = Lagrange::equispaced(mesh_.shape, 2).nodes();
  std::vector<Frame> jacobians;
  double largest = 0;
  for (const Point& point : points) {
    jacobians.push_back(map_(point).jacobian);
    for (std::size_t other = 0; other + 1 < jacobians.size(); ++other) {
      double square = 0;
      for (int k = 0; k < mesh_.dim(); ++k) {
        const Point change = jacobians.back().columns[k] - jacobians[other].columns[k];
        square += inner(change, change);
      }
      largest = std::max(largest, square / inner(point - points[other], point - points[other]));
    }
  }
  return curvature_.emplace(std::sqrt(largest));
}

/// How far a patch may stand out from the convex hull of its corners.
double PatchProbe::bulge(std::span<const Site> corners) {
  Box reference;
  for (const Site& corner : corners) reference.include(corner.xi);
  // Linear interpolation errs by at most half the curvature times the squared radius, which is a
  // quarter of the squared diameter. Twice that allows for curvature that the lattice missed.
  const double bound = curvature() * inner(reference.extent(), reference.extent()) / 4;
  if (corners.size() <= 2) return bound;
  // That is many times too large. A quadratic map stands out by at most 3/2 of what it does between
  // two corners, and a share of the bound covers its higher terms.
  constexpr double higher_terms = 0.1;
  double largest = 0;
  for (std::size_t a = 0; a < corners.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const Point gap =
          map_(0.5 * (corners[a].xi + corners[b].xi)).x - 0.5 * (corners[a].x + corners[b].x);
      largest = std::max({largest, std::abs(gap[0]), std::abs(gap[1]), std::abs(gap[2])});
    }
  }
  return 1.5 * largest + higher_terms * bound;
}

Enclosure PatchProbe::enclose(const Patch& patch, Sides sides) {
  work_ += enclosure_cost;
  const int count = patch.shape->vertex_count();
  std::array<Site, 8> corners;
  std::array<Point, 8> places{};
  for (int v = 0; v < count; ++v) {
    corners[v] = site(patch.vertex(v));
    places[v] = corners[v].x;
  }
  hull_ = Hull(std::span(places).first(count),
               map_.is_affine() ? 0 : bulge(std::span(corners).first(count)));
  if (sides == Sides::open) hull_.slack = resolution_;
  if (work_ > most_work) {
    refuse(
        "{} has a feature near {} that is too fine or too intricate to integrate. Widen it, or "
        "draw it in the mesh and give it a value of its own.",
        field_.origin, format_point(hull_.centre, mesh_.dim()));
  }
  return field_.enclose({hull_, std::span(corners).first(count)});
}

}  // namespace eigenbayes::detail
