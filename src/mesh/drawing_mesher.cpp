#include "mesh/drawing_mesher.hpp"

#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "mesh/distributed_mesh.hpp"
#include "mesh/geometry_error.hpp"

namespace eigenbayes::detail {
namespace {

using Job = GmshProgram::Job;

/// In radians: at least 14 cells go round a circle.
constexpr double widest_arc = 0.45;
constexpr int most_retries = 2;
/// The highest order of solid cells that is read. Sides are read to two more, to measure it by.
constexpr int highest_order = 6;
/// Halving cells for the geometry's sake stops here, where the next mesh would take minutes.
constexpr int most_cells_to_halve = 5000;
/// Even at a kink, a halving divides the error by this. Less means that it has another cause.
constexpr double least_gain = 2;

/// At the highest order, Gmsh takes hours over a solid.
bool can_untangle(int dim, int order) { return dim < 3 || order < highest_order; }

/// Fewer sides than this share are no fair sample of the geometry.
constexpr double fair_sample = 0.9;

/// Commands for straight cells up to a dimension, halved some times.
std::string straight_mesh(int dim, int refinements) {
  std::string script = fmt::format("Mesh.ElementOrder = 1; Mesh {};\n", dim);
  for (int k = 0; k < refinements; ++k) script += "RefineMesh;\n";
  return script;
}

}  // namespace

// Order 4 on arcs of angle t errs by about t^6 / 1e4 in the eigenvalues. That is held to a
// hundredth of the tolerance.
double DrawingMesher::arc(const Recipe& recipe) const {
  return std::min(widest_arc, std::pow(1e2 * settings_.tolerance.value_or(1), 1.0 / 6)) /
         (1 + 0.5 * recipe.attempt);
}

GmshProgram::Output DrawingMesher::run(const Recipe& recipe, const std::string& commands,
                                       GmshProgram::Job job) const {
  std::string script =
      recipe.treatment.script + "Mesh.SecondOrderIncomplete = 0; Mesh.SecondOrderLinear = 0;\n";
  if (settings_.size) {
    script += fmt::format(
        "Mesh.MeshSizeMax = {} / Abs(Mesh.ScalingFactor);\n"
        "Mesh.MeshSizeMin = Min(Mesh.MeshSizeMin, Mesh.MeshSizeMax);\n",
        *settings_.size);
  }
  if (recipe.attempt > 0) script += "Mesh.HighOrderOptimize = 1;\n";
  std::vector<std::string> flags;
  if (settings_.tolerance) {
    // The built-in kernel's curvature is noisy, and integrating it to the default 1e-9 takes
    // minutes.
    script += "Mesh.LcIntegrationPrecision = 1e-4;\n";
    flags = {"-clcurv", fmt::format("{:.0f}", 2 * std::numbers::pi / arc(recipe))};
  }
  return gmsh_.run(script + commands, job, flags);
}

DrawingMesher::Meshed DrawingMesher::follow(Recipe recipe, int dim) const {
  // Bending a cell onto the boundary can fold it, above all in thin curved walls.
  for (;; ++recipe.attempt) {
    RawMesh raw =
        recipe.refinements == 0
            ? run(recipe, fmt::format("Mesh.ElementOrder = {};", recipe.order), Job::mesh).mesh
            : run(recipe,
                  fmt::format("{}SetOrder {}; {}", straight_mesh(3, recipe.refinements),
                              recipe.order,
                              recipe.attempt > 0 ? "OptimizeMesh \"HighOrder\";" : ""),
                  Job::save)
                  .mesh;
    recipe.treatment.set_groups(raw);
    if (raw.cells().has_groups()) raw.cells().drop_ungrouped();
    try {
      BuiltMesh built = build_mesh(raw);
      return {std::move(recipe), std::move(raw), std::move(built)};
    } catch (const InvalidCell&) {
      if (recipe.attempt == most_retries || !can_untangle(dim, recipe.order)) throw;
    }
  }
}

DrawingMesher::Meshed DrawingMesher::mesh(Treatment treatment) const {
  return follow({std::move(treatment), settings_.order}, 0);
}

bool DrawingMesher::measure_geometry(Meshed& meshed) const {
  Mesh& mesh = meshed.built.mesh;
  if (mesh.nodes.size() == mesh.vertices.size()) return true;
  const Recipe& recipe = meshed.recipe;
  // An odd order is no more accurate in the mean than the even one below it.
  const std::string curve_sides =
      fmt::format("Show{{:}} Hide{{ {}{{:}}; }} Mesh.MeshOnlyVisible = 1; SetOrder {};",
                  entity_noun(mesh.dim()), recipe.order / 2 * 2 + 2);
  const Vector measures = cell_measures(mesh);
  GeometryError error{.measured = mesh.dim() == 1 ? 1.0 : 0.0};
  // Meshing the sides alone is quick, but gives other sides in extrusions and where the drawing
  // meshes itself.
  for (const int dim : {mesh.dim() - 1, 3}) {
    if (error.measured >= fair_sample) break;
    try {
      const GeometryError found = measure_geometry_error(
          meshed.raw,
          run(recipe, straight_mesh(dim, recipe.refinements) + curve_sides, Job::save).mesh,
          std::accumulate(measures.begin(), measures.end(), 0.0));
      if (found.measured > error.measured) error = found;
    } catch (const GmshError&) {
      continue;
    }
  }
  // What arcs of the width asked for would leave stands for the terms that are not measured.
  mesh.geometry_error = std::max(error.value, std::pow(arc(recipe), 6) / 1e4);
  return error.measured > 0;
}

DrawingMesher::Meshed DrawingMesher::with_accurate_geometry(Meshed meshed) const {
  measure_geometry(meshed);
  // A higher order keeps the cells that the drawing asks for, so it is tried first.
  for (Recipe next = meshed.recipe;
       meshed.built.mesh.geometry_error > settings_.most_geometry_error;) {
    const Mesh& present = meshed.built.mesh;
    const bool raises_order = next.order < highest_order;
    if (!raises_order && present.cell_count() > most_cells_to_halve) break;
    if (next.attempt > 0 && !can_untangle(present.dim(), highest_order)) break;
    next.refinements += raises_order ? 0 : 1;
    next.order = highest_order;
    std::optional<Meshed> better;
    try {
      if (!measure_geometry(better.emplace(follow(next, present.dim())))) better.reset();
    } catch (const InputError&) {  // The mesh at hand is valid, and its error is reported.
      better.reset();
    }
    if (better && least_gain * better->built.mesh.geometry_error < present.geometry_error) {
      meshed = std::move(*better);
    } else if (next.refinements > meshed.recipe.refinements + 1) {
      break;
    }
  }
  return meshed;
}

Mesh mesh_own_drawing(const std::string& text, const GmshSettings& settings,
                      const std::string& source) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "shape.geo", text);
  GmshProgram gmsh(scratch.path() / "shape.geo", source, true);
  const DrawingMesher mesher(gmsh, settings);
  return mesher.with_accurate_geometry(mesher.mesh({})).built.mesh;
}

}  // namespace eigenbayes::detail
