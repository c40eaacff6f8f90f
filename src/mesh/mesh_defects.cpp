#include "mesh/mesh_defects.hpp"

#include <bit>
#include <utility>

#include "mesh/cell_search.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

/// A gap of this share of a cell's height is one that the mesh resolves, however narrow.
constexpr double resolved_gap = 1e-3;
/// A facet is tested without this share of its rim, where its own neighbours lie.
constexpr double rim = 0.02;
/// A contact on less of a facet than this is one at a point or along a line.
constexpr double least_share = 1e-3;
/// How far from a facet to its cell's centre an overlap must reach. Two meshes of one curve
/// cross each other by less.
constexpr double overlap_depth = 0.3;
/// Along each axis of a curved facet. An even number spares its middle, where a tangent may touch.
constexpr int samples_per_axis = 4;

Point facet_centre(const ReferenceCell& reference, const Entity& facet) {
  Point sum{};
  for (const int v : facet.vertices) sum = sum + reference.vertices[v];
  return (1.0 / static_cast<double>(facet.vertices.size())) * sum;
}

/// On which side of a facet the reference cell lies, with the facet oriented by the mesh's vertex
/// numbers alone: from the lowest vertex to its neighbours, in ascending order.
bool lies_in_front(const ReferenceCell& reference, const Entity& facet,
                   std::span<const int> numbers) {
  const int origin =
      *std::ranges::min_element(facet.vertices, {}, [&](int v) { return numbers[v]; });
  std::array<int, 2> ends{};
  int count = 0;
  for (const int v : facet.vertices) {
    const auto differing_axes = static_cast<unsigned>(v ^ origin);
    if (reference.is_simplex ? v != origin : std::has_single_bit(differing_axes)) ends[count++] = v;
  }
  if (count == 2 && numbers[ends[0]] > numbers[ends[1]]) std::swap(ends[0], ends[1]);
  Frame frame;
  for (int k = 0; k < count; ++k)
    frame.columns[k] = reference.vertices[ends[k]] - reference.vertices[origin];
  frame.columns[count] = reference.centre() - reference.vertices[origin];
  return frame.determinant() > 0;
}

/// Points of one facet of the reference cell.
struct FacetPoints {
  FacetPoints(const ReferenceCell& reference, const Entity& facet) {
    const Point centre = facet_centre(reference, facet);
    for (const int v : facet.vertices)
      outline.push_back(centre + (1 - rim) * (reference.vertices[v] - centre));
    if (outline.size() == 4) std::swap(outline[2], outline[3]);

    const Point& origin = reference.vertices[facet.vertices[0]];
    Frame frame;
    for (int k = 0; k + 1 < reference.dim; ++k)
      frame.columns[k] = reference.vertices[facet.vertices[k + 1]] - origin;
    for (const Point& along : gauss_rule(reference.facet_cell(), samples_per_axis).points)
      samples.push_back(origin + frame * along);
    frame.columns[reference.dim - 1] = centre - reference.centre();
    normal = normalised(frame.dual().columns[reference.dim - 1]);
  }

  std::vector<Point> outline;  ///< its corners in order, less the rim
  std::vector<Point> samples;
  Point normal;  ///< outward
};

/// Where the cover of a mesh without folds changes, there is boundary. So cells overlap or touch
/// if and only if a copy of some boundary facet, moved a little in or out, lies in another cell.
class ContactSearch {
 public:
  explicit ContactSearch(const Mesh& mesh) : mesh_(mesh), tree_(mesh), map_(mesh), other_(mesh) {
    gap_ = contact_gap * bounding_box(mesh.nodes).diameter();
    for (const Entity& facet : mesh.reference().facets)
      facets_.emplace_back(mesh.reference(), facet);
  }

  struct Cover {
    bool is_overlap = false;
    double touched = 0;  ///< the share of the facet that other cells lie against
  };

  Cover look_at(int cell, int facet) {
    map_.select(cell);
    const FacetPoints& points = facets_[facet];
    // The side of a straight cell is flat, unless it is a hexahedron's.
    const bool is_flat = map_.is_affine() || (!mesh_.is_curved(cell) && mesh_.dim() < 3);
    Box reach;
    move(points.outline, points.normal, outline_, reach);
    samples_ = {};
    if (!is_flat) move(points.samples, points.normal, samples_, reach);

    Cover cover;
    cover.is_overlap = tree_.any_near(reach, [&](int near) {
      if (near == cell) return false;
      other_.select(near);
      if (is_flat && other_.is_affine()) {
        cover.touched += share_of_outline(outline_.outside, near);
        return share_of_outline(outline_.inside, near) > 0;
      }
      Box within_reach;
      if (samples_.inside.empty()) move(points.samples, points.normal, samples_, within_reach);
      cover.touched += share_of_points(samples_.outside);
      return share_of_points(samples_.inside) > 0;
    });
    return cover;
  }

  Point centre_of_selected(int facet) {
    return map_(facet_centre(mesh_.reference(), mesh_.reference().facets[facet])).x;
  }

 private:
  struct Copies {
    std::vector<Point> inside;
    std::vector<Point> outside;
  };

  void move(const std::vector<Point>& points, const Point& normal, Copies& copies, Box& reach) {
    copies.inside.clear();
    copies.outside.clear();
    const Point centre = mesh_.reference().centre();
    for (const Point& xi : points) {
      const MappedPoint mapped = map_(xi);
      // The length of this gradient is the inverse of the cell's height.
      const Point outward = mapped.jacobian.dual() * normal;
      const double height = 1 / norm(outward);
      copies.outside.push_back(mapped.x + std::min(gap_, resolved_gap * height) * height * outward);
      copies.inside.push_back(map_(xi + overlap_depth * (centre - xi)).x);
      reach.include(copies.outside.back());
      reach.include(copies.inside.back());
    }
  }

  double share_of_outline(const std::vector<Point>& outline, int cell) const {
    const double inside = other_.measure_inside(outline);
    if (inside == 0) return 0;
    const int dim = mesh_.dim() - 1;
    const double whole = outline_measure(outline, dim);
    const double smaller = std::min(whole, std::pow(mesh_.cell_size(cell), dim));
    return inside < least_share * smaller ? 0 : inside / whole;
  }

  double share_of_points(const std::vector<Point>& points) {
    const auto inside =
        std::ranges::count_if(points, [&](const Point& x) { return other_.contains(x); });
    return static_cast<double>(inside) / static_cast<double>(points.size());
  }

  const Mesh& mesh_;
  CellTree tree_;
  CellMap map_;
  CellProbe other_;
  double gap_ = 0;
  std::vector<FacetPoints> facets_;
  Copies outline_;
  Copies samples_;
};

}  // namespace

std::optional<Point> find_fold(const Mesh& mesh, std::span<const int> facet_numbers) {
  const ReferenceCell& reference = mesh.reference();
  std::vector<std::optional<bool>> first_side(*std::ranges::max_element(facet_numbers) + 1);
  CellMap map(mesh);
  auto number = facet_numbers.begin();
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    map.select(cell);
    const bool is_mirrored = map(reference.centre()).jacobian.determinant() < 0;
    for (const Entity& facet : reference.facets) {
      const bool side = lies_in_front(reference, facet, mesh.cell_vertices(cell)) != is_mirrored;
      if (std::exchange(first_side[*number++], side) == side)
        return map(facet_centre(reference, facet)).x;
    }
  }
  return std::nullopt;
}

std::optional<Contact> find_contact(const Mesh& mesh) {
  ContactSearch search(mesh);
  std::optional<Contact> contact;
  double most_touched = 0;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int f = 0; f < mesh.reference().facet_count(); ++f) {
      if (mesh.cell_facets(cell)[f] == interior_facet) continue;
      const auto [is_overlap, touched] = search.look_at(cell, f);
      if (is_overlap) return Contact{true, search.centre_of_selected(f)};
      // The centre of a facet that is barely touched would be a misleading place.
      if (touched <= most_touched) continue;
      most_touched = touched;
      contact = {false, search.centre_of_selected(f)};
    }
  }
  return contact;
}

}  // namespace eigenbayes::detail
