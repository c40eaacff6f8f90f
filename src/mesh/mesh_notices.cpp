#include "mesh/mesh_notices.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

/// The lattice at which cells are sampled for a part's extent. It is even, to have the middles.
constexpr int sampling_order = 4;

/// What follows the file's name in a warning about cells that are missing, or in no group.
std::optional<std::string> coverage_warning(const RawMesh& raw, const BuiltMesh& built) {
  const std::map<int, std::vector<int>> meshed = raw.cells().entity_groups();
  std::vector<int> absent;
  std::ranges::copy_if(raw.entities[raw.dim()], std::back_inserter(absent),
                       [&](int entity) { return !meshed.contains(entity); });
  if (!absent.empty()) {
    return fmt::format(
        "the domain leaves out {0} {1}, as Gmsh does with all that is in no physical group. If it "
        "belongs, put it in a Physical {0}.",
        entity_noun(raw.dim()), excerpt(fmt::to_string(fmt::join(absent, ", "))));
  }
  for (const LooseSide& side : built.loose_sides) {
    if (side.facet) continue;
    return fmt::format(
        "at {}, the boundary group {} is no side of a cell. If a part of the domain is missing "
        "there, put it in a physical group.",
        format_point(side.centre, raw.dim()), built.side_groups.name_of(side.tags[0]));
  }
  const Mesh& mesh = built.mesh;
  for (int cell = 0; cell < mesh.cell_count() && !mesh.regions.tags.empty(); ++cell) {
    if (!mesh.regions.tags_of_label[mesh.region[cell]].empty()) continue;
    return fmt::format(
        "the cells at {} are in no physical group. They count as part of the domain, under `rest`.",
        format_point(mesh.corner(cell, 0), mesh.dim()));
  }
  return std::nullopt;
}

/// The extent of one group, and a point of it near its middle.
class Extent {
 public:
  void include(const Point& x) { box_.include(x); }
  void offer(const Point& x) {
    const Point middle = 0.5 * (box_.lower + box_.upper);
    if (!nearest_ || norm(x - middle) < norm(*nearest_ - middle)) nearest_ = x;
  }

  std::string describe(int dim) const {
    const auto shown = [&](Point x) {
      constexpr double rounding = 1e-7;
      for (double& coordinate : x)
        coordinate = std::abs(coordinate) < rounding * box_.diameter() ? 0 : coordinate;
      return fmt::format("({:.4g})", fmt::join(x.begin(), x.begin() + dim, ", "));
    };
    return fmt::format("from {} to {}, through {}", shown(box_.lower), shown(box_.upper),
                       shown(nearest_.value_or(Point{})));
  }

 private:
  Box box_;
  std::optional<Point> nearest_;
};

}  // namespace

std::vector<std::string> mesh_warnings(const RawMesh& raw, const BuiltMesh& built) {
  std::vector<std::string> warnings;
  if (raw.is_periodic) {
    warnings.emplace_back(
        "the mesh has periodic sides ($Periodic), but no periodic condition is applied. They are "
        "ordinary boundaries, as in [model.boundary].");
  }
  if (const int last = raw.partitions.empty() ? 0 : *raw.partitions.rbegin();
      raw.partitions.size() == 1 || last > std::ssize(raw.partitions)) {
    warnings.push_back(fmt::format(
        "the file holds only partition {} of a split mesh, so its cuts count as boundary. Save the "
        "mesh whole, without -part_split (Mesh.PartitionSplitMeshFiles).",
        excerpt(fmt::to_string(fmt::join(raw.partitions, ", ")))));
  }
  if (const std::optional<std::string> text = coverage_warning(raw, built))
    warnings.push_back(*text);
  if (const std::string remark = lost_groups_remark(raw); !remark.empty() && !raw.names.empty())
    warnings.push_back("its physical groups are empty. " + remark);
  for (std::string& warning : warnings) warning = fmt::format("{}: {}", raw.source, warning);
  return warnings;
}

std::string lost_groups_remark(const RawMesh& raw) {
  if (!raw.is_format_two || std::ranges::any_of(raw.elements, &ElementList::has_groups)) return {};
  return "In format 2.2, Mesh.SaveAll = 1 (-save_all) drops the groups: save without it, or in "
         "format 4.1.";
}

std::vector<std::string> list_parts(const Mesh& mesh) {
  const ReferenceCell& reference = mesh.reference();
  const Lagrange& lattice = Lagrange::equispaced(mesh.shape, sampling_order);
  std::vector<unsigned> between;  // the vertices that each point of the lattice lies between
  for (const LatticeIndex& index : lattice.lattice())
    between.push_back(reference.entities[reference.entity_of(index, sampling_order)].mask);

  std::map<int, Extent> regions;
  std::map<int, Extent> boundaries;
  TabulatedMap map(mesh, lattice.nodes());
  for (const auto step : {&Extent::include, &Extent::offer}) {
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      const std::vector<MappedPoint>& points = map.map(cell);
      const auto visit = [&](Extent& extent, unsigned mask) {
        for (std::size_t n = 0; n < points.size(); ++n) {
          if ((between[n] & ~mask) == 0) (extent.*step)(points[n].x);
        }
      };
      for (const int tag : mesh.regions.tags_of_label[mesh.region[cell]]) visit(regions[tag], ~0U);
      for (int f = 0; f < reference.facet_count(); ++f) {
        const int label = mesh.cell_facets(cell)[f];
        if (label == interior_facet) continue;
        for (const int tag : mesh.boundaries.tags_of_label[label])
          visit(boundaries[tag], reference.facets[f].mask);
      }
    }
  }
  std::vector<std::string> lines;
  const auto add = [&](const char* noun, const Groups& groups, const std::map<int, Extent>& parts) {
    for (const auto& [tag, extent] : parts)
      lines.push_back(
          fmt::format("{} {}: {}", noun, groups.name_of(tag), extent.describe(mesh.dim())));
  };
  add("region", mesh.regions, regions);
  add("boundary", mesh.boundaries, boundaries);
  return lines;
}

}  // namespace eigenbayes::detail
