#pragma once

#include "mesh/gmsh_program.hpp"
#include "mesh/mesh_builder.hpp"

namespace eigenbayes::detail {

/// The share of the tolerance that a drawing's geometry may take before it is meshed again.
constexpr double most_geometry_share = 0.5;

struct GmshSettings {
  int order = 1;
  std::optional<double> size;  ///< the largest cell size, in the units of the mesh that results
  /// If given, cells on curves are made small enough to keep the geometry's error well below it.
  std::optional<double> tolerance;
  /// If the measured error of the geometry exceeds this, its order rises and then its cells shrink.
  double most_geometry_error = infinity;
};

/// Turns a drawing's geometry into valid curved cells.
class DrawingMesher {
 public:
  /// What is done to the geometry before it is meshed, and to the elements afterwards.
  struct Treatment {
    std::string script;
    std::function<void(RawMesh&)> set_groups = [](RawMesh& /*raw*/) {};
  };
  struct Recipe {
    Treatment treatment;
    int order = 1;
    int refinements = 0;  ///< halvings of every cell
    int attempt = 0;      ///< each further one has smaller cells on curves, and untangles them
  };
  struct Meshed {
    Recipe recipe;
    RawMesh raw;
    BuiltMesh built;
  };

  DrawingMesher(GmshProgram& gmsh, GmshSettings settings) : gmsh_(gmsh), settings_(settings) {}

  GmshProgram& program() const { return gmsh_; }
  Meshed mesh(Treatment treatment) const;
  /// Sets Mesh::geometry_error, on a better mesh if the settings ask for one.
  Meshed with_accurate_geometry(Meshed meshed) const;

 private:
  /// The widest angle that one cell may span on a curve, in radians.
  double arc(const Recipe& recipe) const;
  GmshProgram::Output run(const Recipe& recipe, const std::string& commands,
                          GmshProgram::Job job) const;
  /// Makes further attempts while cells come out invalid. `dim` is 0 until a mesh has shown it.
  Meshed follow(Recipe recipe, int dim) const;
  /// False if no side could be measured.
  bool measure_geometry(Meshed& meshed) const;

  GmshProgram& gmsh_;
  GmshSettings settings_;
};

/// Meshes a drawing that the program wrote itself. `source` names it in messages.
Mesh mesh_own_drawing(const std::string& text, const GmshSettings& settings,
                      const std::string& source);

}  // namespace eigenbayes::detail
