#pragma once

#include <filesystem>

#include "core/origins.hpp"
#include "fem/boundary.hpp"
#include "mesh/shapes.hpp"
#include "priors/covariance.hpp"

namespace eigenbayes::detail {

struct MeshOptions {
  enum class Source { file, box, ellipsoid, polygon };

  Source source = Source::file;
  std::filesystem::path file;
  double scale = 1;
  bool has_cracks = false;  ///< parts of the file that touch without sharing nodes are meant to
  int subdivide = 1;        ///< the parts into which each edge of a file's mesh is cut
  int box_dim = 0;
  Box box;
  std::optional<std::array<int, 3>> cells;
  Ellipsoid ellipsoid;
  std::vector<Point> vertices;
  std::optional<double> size;
  std::optional<int> degree;
  double tolerance = 1e-4;
  bool tolerance_is_given = false;

  /// Equal only for equal options.
  std::string key() const;
};

/// What the loading of a file needs to know besides the mesh's own options.
struct MeshUse {
  BoundaryOptions boundary;     ///< whose Dirichlet groups may lie inside the domain
  bool trusts_drawing = false;  ///< to run commands and write files
  bool lists_parts = false;     ///< says where each lies, if the file gives them no names
};

/// A mesh of more cells is made in parts, if the case fixes it.
constexpr double large_mesh_cells = 3e5;

/// What the mesh is for.
struct MeshGoal {
  MeshNeeds needs{.is_spectral = true, .key = "mesh"};
  /// Whether every step of a chain assembles and factorises on it.
  bool solves_every_step = false;
  /// Whether the eigenvalues are the answer.
  bool is_for_basis = false;
};

/// A discretisation before it is built.
struct MeshPlan {
  Shape shape = Shape::segment;
  int degree = 1;
  double size = 0;   ///< of a typical cell
  double cells = 0;  ///< about how many there will be

  int dim() const { return ReferenceCell::of(shape).dim; }
  double nodes() const;
};

/// The case's geometry, and what the program may choose about its discretisation. Whole meshes
/// exist on the world's root only. The constructor and all that return meshes are collective.
class Domain {
 public:
  Domain(MeshOptions options, Origins origin, Comm world, Log& log, const MeshUse& use = {});

  /// The goal depends on the dimension, which a file gives only once it is read.
  void set_goal(MeshGoal goal) { goal_ = std::move(goal); }
  const MeshGoal& goal() const { return goal_; }

  int dim() const { return ReferenceCell::of(shape_).dim; }
  WeylLaw weyl() const { return {dim(), measure_}; }
  double diameter() const { return diameter_; }
  /// The sides of the bounding box.
  const Point& extent() const { return extent_; }
  /// A hash of the mesh that the file gave.
  std::uint64_t file_fingerprint() const { return file_fingerprint_; }
  bool mesh_is_free() const;
  bool degree_is_free() const { return !options_.degree; }
  bool can_adapt() const { return mesh_is_free() || degree_is_free(); }
  double tolerance() const { return options_.tolerance; }
  /// The tolerance for eigenvalues. Those of a whole series are only a means, and need less.
  double eigenvalue_tolerance() const;
  /// The key whose value makes the mesh as large as it is.
  std::string size_key() const;
  /// Whether a finer mesh of the same kind can be made from scratch.
  bool is_box() const { return options_.source == MeshOptions::Source::box; }
  /// How far outside the mesh a point may lie. A file's straight sides may be chords of a curve.
  double reach() const { return (approximates_boundary_ ? 1e-2 : 1e-4) * diameter_; }

  /// The degree that gives the most accuracy for the work, and the highest that is chosen unasked.
  int preferred_degree(Shape shape) const;
  int highest_degree(Shape shape) const;

  /// The cheapest discretisation within the user's choices at which, by the elements' dispersion
  /// relation, waves up to this wavenumber meet the tolerance, and which resolves the prior.
  MeshPlan plan(double wavenumber) const;
  MeshPlan plan_with(int degree, double size) const;
  Mesh build(const MeshPlan& plan) const;
  /// This rank's run of cells, for a mesh that the case fixes. A large one is made or subdivided in
  /// parts. It can be called once, since the root then lets go of the file's mesh.
  Mesh build_part(const MeshPlan& plan, const ProcessGrid& grid) const;
  /// How many cells of that plan one rank must hold at some time.
  double cells_held_whole(const MeshPlan& plan) const;

  /// Cells that are good enough for averages over the domain, each of which stands for `weight`.
  struct Sample {
    Mesh cells;
    int weight = 1;
  };
  std::shared_ptr<const Sample> sample() const;

 private:
  void load_file(const MeshUse& use, Log& log);
  int subdivision(const MeshPlan& plan) const;
  std::array<double, 3> box_cells(double size) const;

  MeshOptions options_;
  Origins origin_;
  MeshGoal goal_;
  Comm world_;
  Shape shape_ = Shape::triangle;
  double measure_ = 0;
  double diameter_ = 0;
  Point extent_{};
  double loaded_cells_ = 0;
  std::uint64_t file_fingerprint_ = 0;
  bool approximates_boundary_ = false;
  mutable Mesh loaded_;
  std::shared_ptr<Sample> sample_ = std::make_shared<Sample>();  ///< of a file's mesh
};

}  // namespace eigenbayes::detail
