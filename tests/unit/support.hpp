#pragma once

#include <gtest/gtest.h>

#include <numbers>

#include "app/process.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/random.hpp"
#include "fem/boundary.hpp"
#include "fem/lower_degrees.hpp"
#include "linalg/dense.hpp"
#include "linalg/solver.hpp"
#include "mesh/refinement.hpp"
#include "mesh/shapes.hpp"

namespace eigenbayes::detail {

using std::numbers::pi;

inline Comm world() { return Process::world(); }

/// Begins the message of the only kind of skip that passes under CI.
inline constexpr std::string_view no_third_party_data = "no third-party data at ";

/// Names the cases of a parametrised suite.
inline constexpr auto by_name = [](const auto& one) { return std::string(one.param.name); };

inline constexpr std::array all_shapes{Shape::segment, Shape::triangle, Shape::quadrilateral,
                                       Shape::tetrahedron, Shape::hexahedron};

inline Mesh unit_box(Shape shape, int cells) {
  const ReferenceCell& cell = ReferenceCell::of(shape);
  const Mesh grid = box_mesh(cell.dim, {{}, ReferenceCell::cube(cell.dim).vertices.back()},
                             {cells, cells, cells});
  return grid.shape == shape ? grid : split_into_simplices(grid);
}

inline Coefficient formula(const std::function<double(const Point&)>& f) {
  return {[f](const Site& site) { return f(site.x); }};
}

inline Matrix random_matrix(int rows, int cols, int seed) {
  return standard_draws(seed, Purpose::test_field, rows, cols);
}

inline double largest_difference(std::span<const double> a, std::span<const double> b) {
  EXPECT_EQ(a.size(), b.size());
  double largest = 0;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (!(std::abs(a[i] - b[i]) <= largest))
      largest = std::isnan(a[i] - b[i]) ? INFINITY : std::abs(a[i] - b[i]);
  }
  return largest;
}

/// Whether `work` throws an InputError whose message has all of these parts.
inline testing::AssertionResult is_refused(const std::function<void()>& work,
                                           const std::vector<std::string>& parts) {
  try {
    work();
  } catch (const InputError& error) {
    for (const std::string& part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos)
        return testing::AssertionFailure() << "`" << part << "` is not in: " << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it was accepted";
}

/// One scratch folder for all ranks. Making and removing it are collective.
class SharedFolder {
 public:
  SharedFolder() {
    world().on_root([&] { path_ = owner_.emplace().path(); });
    world().broadcast(path_);
  }
  ~SharedFolder() { MPI_Barrier(world().get()); }

  std::filesystem::path path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path() / name; }

 private:
  std::optional<ScratchFolder> owner_;
  std::string path_;
};

/// Elements on a mesh that is spread over `comm`.
struct Elements {
  Elements(const Mesh& whole, int degree, const Comm& comm = world(),
           const BoundaryOptions& conditions = {}, SolverKind solver = SolverKind::direct)
      : mesh(comm, whole),
        space(mesh, degree),
        boundary(space, conditions),
        family(space.layout(), space.pattern(), boundary.nodes_on({BoundaryKind::dirichlet}),
               solver, 100, [this] { return lower_degrees(space); }) {}

  Vector interpolate(const std::function<double(const Point&)>& f) const {
    Vector values;
    for (const Site& site : space.owned_sites()) values.push_back(f(site.x));
    values.resize(space.size());
    space.layout().update_ghosts(as_writable_column(values));
    return values;
  }

  DistributedMesh mesh;
  Space space;
  Boundary boundary;
  SystemFamily family;
};

}  // namespace eigenbayes::detail
