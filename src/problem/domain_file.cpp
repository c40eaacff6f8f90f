// The part of Domain that loads mesh.file.

#include <numeric>

#include "mesh/distributed_mesh.hpp"
#include "mesh/file_formats.hpp"
#include "mesh/mesh_import.hpp"
#include "mesh/mesh_notices.hpp"
#include "problem/domain.hpp"
#include "problem/stored_mesh.hpp"

namespace eigenbayes::detail {
namespace {

/// The geometric order of a drawing's cells, unless a lower degree is given.
constexpr int drawing_order = 4;
/// Of a large mesh, for averages.
constexpr double sampled_cells = 2e4;

}  // namespace

void Domain::load_file(const MeshUse& use, Log& log) {
  const std::optional<FileFormat> format = file_format(options_.file);
  const bool is_geometry =
      format && (format->kind == FileKind::drawing || format->kind == FileKind::cad);
  ImportOptions import{
      .meshing = {.order = std::clamp(options_.degree.value_or(drawing_order), 2, drawing_order)},
      .has_cracks = options_.has_cracks,
      .is_trusted = use.trusts_drawing};
  if (mesh_is_free()) import.meshing.tolerance = options_.tolerance;
  if (options_.size) import.meshing.size = *options_.size / options_.scale;
  if (degree_is_free())
    import.meshing.most_geometry_error = most_geometry_share * options_.tolerance;
  for (const BoundaryCondition& condition : use.boundary.conditions)
    import.boundaries.push_back({condition.part, condition.kind == BoundaryKind::dirichlet});

  world_.on_root([&] {
    ImportedMesh imported = import_mesh(options_.file, import, log);
    loaded_ = std::move(imported.mesh);
    scale_mesh(loaded_, options_.scale);
    if (imported.numbers_entities && use.lists_parts) {
      log.say(options_.file.string() + ": these numbers name its regions and boundaries:");
      for (const std::string& line : list_parts(loaded_)) log.say("  " + line);
    }
    const Vector measures = cell_measures(loaded_);
    Box bounds;
    for (const Point& node : loaded_.nodes) bounds.include(node);
    shape_ = loaded_.shape;
    measure_ = std::accumulate(measures.begin(), measures.end(), 0.0);
    diameter_ = bounds.diameter();
    extent_ = bounds.extent();
    loaded_cells_ = loaded_.cell_count();
    *sample_ = {loaded_.empty_copy(), loaded_cells_ > large_mesh_cells
                                          ? static_cast<int>(loaded_cells_ / sampled_cells)
                                          : 1};
    for (int cell = 0; cell < loaded_.cell_count(); cell += sample_->weight) {
      sample_->cells.add_cell(loaded_.cell_vertices(cell), loaded_.cell_nodes(cell),
                              loaded_.region[cell], loaded_.cell_facets(cell));
    }
    file_fingerprint_ = mesh_fingerprint(loaded_);
  });
  const auto share = [&](auto&... members) { (world_.broadcast(members), ...); };
  share(shape_, measure_, diameter_, extent_, loaded_cells_, file_fingerprint_);
  approximates_boundary_ = (!is_geometry || options_.degree) && dim() > 1;
}

}  // namespace eigenbayes::detail
