// Properties of the validity checks, on seeded random meshes of every shape of cell.

#include "mesh/mesh_defects.hpp"

#include <numeric>
#include <random>

#include "mesh/cell_map.hpp"
#include "mesh/gmsh_reader.hpp"
#include "mesh/mesh_builder.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int seeds = 4;

/// Assembles parts as a file might list them: renumbered, with cells of either orientation, and
/// under one random map that stretches, shears, bends and shifts them.
class RandomMesh {
 public:
  RandomMesh(Shape shape, int seed)
      : reference_(ReferenceCell::of(shape)), random_(seed), order_(1 + seed % 2) {
    const double unit = std::pow(10, uniform(-4, 4));
    for (int k = 0; k < reference_.dim; ++k) {
      for (int j = 0; j < k; ++j) map_.columns[k][j] = unit * uniform(-0.5, 0.5);
      map_.columns[k][k] = unit * std::pow(10, uniform(-1, 1));
      shift_[k] = unit * uniform(-100, 100);
    }
  }

  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  /// Adds a unit box of cells, in which `move` has carried each vertex to its place.
  void add_box(int cells, const std::function<Point(const Point&)>& move) {
    const Mesh box = unit_box(reference_.shape, cells);
    std::vector<int> numbers(box.vertex_count());
    std::iota(numbers.begin(), numbers.end(), std::exchange(next_, next_ + box.vertex_count()));
    std::shuffle(numbers.begin(), numbers.end(), random_);
    std::map<int, Point> places;
    for (int cell = 0; cell < box.cell_count(); ++cell) {
      const bool mirror = uniform(0, 1) < 0.5;
      RawElement element{reference_.shape, order_};
      std::vector<Point> corners;
      for (int v = 0; v < reference_.vertex_count(); ++v) {
        const int corner = mirror && (v < 2 || !reference_.is_simplex) ? v ^ 1 : v;
        const int vertex = box.cell_vertices(cell)[corner];
        element.corners.push_back(numbers[vertex]);
        corners.push_back(places.try_emplace(vertex, move(box.corner(cell, corner))).first->second);
      }
      element.nodes = lattice_of(corners);
      raw_.add(element);
    }
  }

  void add_box_at(int cells, const Point& lower, double side = 1) {
    add_box(cells, [&](const Point& x) { return lower + side * x; });
  }

  Mesh build() const { return build_mesh(raw_).mesh; }

 private:
  std::vector<Point> lattice_of(const std::vector<Point>& corners) const {
    std::vector<Point> nodes;
    Vector weights(corners.size());
    for (const Point& xi : Lagrange::equispaced(reference_.shape, order_).nodes()) {
      Lagrange::equispaced(reference_.shape, 1).evaluate_products(xi, weights, {});
      Point x{};
      for (std::size_t v = 0; v < corners.size(); ++v) x = x + weights[v] * corners[v];
      if (order_ == 2) x[0] += 0.2 * x[1] * x[1];
      nodes.push_back(shift_ + map_ * x);
    }
    return nodes;
  }

  const ReferenceCell& reference_;
  std::mt19937 random_;
  int order_;
  Frame map_;
  Point shift_{};
  int next_ = 0;
  RawMesh raw_{"random"};
};

void for_random_meshes(const std::function<void(RandomMesh& parts, int dim)>& test) {
  for (const Shape shape : all_shapes) {
    for (int seed = 0; seed < seeds; ++seed) {
      SCOPED_TRACE(fmt::format("shape {}, seed {}", static_cast<int>(shape), seed));
      RandomMesh parts(shape, seed);
      test(parts, ReferenceCell::of(shape).dim);
    }
  }
}

/// Every axis in use has a random value, but x is given.
Point offset(RandomMesh& parts, int dim, double x, double low, double high) {
  Point point{x, 0, 0};
  for (int k = 1; k < dim; ++k) point[k] = parts.uniform(low, high);
  return point;
}

TEST(MeshDefects, JitteredAndGradedMeshesPass) {
  for_random_meshes([](RandomMesh& parts, int dim) {
    parts.add_box(3, [&](Point x) {
      for (int k = 0; k < dim; ++k) x[k] += parts.uniform(-0.03, 0.03);
      return x;
    });
    parts.add_box(3, [&](Point x) { return Point{2 + std::pow(x[0], 10), x[1], x[2]}; });
    EXPECT_FALSE(find_contact(parts.build()));
  });
}

TEST(MeshDefects, NarrowGapIsNoContact) {
  for_random_meshes([](RandomMesh& parts, int dim) {
    parts.add_box_at(2, {});
    parts.add_box_at(3, offset(parts, dim, 1.001, -0.5, 0.5));
    EXPECT_FALSE(find_contact(parts.build()));
  });
}

TEST(MeshDefects, SharedCornerIsNoContact) {
  for_random_meshes([](RandomMesh& parts, int dim) {
    parts.add_box_at(2, {});
    parts.add_box_at(2, {1, dim > 1 ? 1.0 : 0.0, 0});
    EXPECT_EQ(find_contact(parts.build()).has_value(), dim == 1);
  });
}

TEST(MeshDefects, PartsThatTouchAreFound) {
  for_random_meshes([](RandomMesh& parts, int dim) {
    parts.add_box_at(2, {});
    parts.add_box_at(3, offset(parts, dim, 1, -0.8, 0.8));
    const std::optional<Contact> contact = find_contact(parts.build());
    EXPECT_TRUE(contact && !contact->is_overlap);
  });
}

TEST(MeshDefects, PartInsideAnotherOverlaps) {
  for (const double side : {1e-3, 1.0}) {
    for_random_meshes([&](RandomMesh& parts, int dim) {
      parts.add_box_at(2, {});
      parts.add_box_at(2, (1 - side) * offset(parts, dim, 0.3, 0.1, 0.9), side);
      const std::optional<Contact> contact = find_contact(parts.build());
      EXPECT_TRUE(contact && contact->is_overlap);
    });
  }
}

TEST(MeshDefects, NodeMovedPastItsNeighbourIsRefused) {
  for_random_meshes([](RandomMesh& parts, int dim) {
    const Point centre = ReferenceCell::cube(dim).centre();
    const Point moved = centre + offset(parts, dim, parts.uniform(0.35, 0.45), -0.01, 0.01);
    parts.add_box(4, [&](const Point& x) { return norm(x - centre) < 1e-9 ? moved : x; });
    EXPECT_TRUE(is_refused([&] { parts.build(); }, {"random: the cell", " at ("}));
  });
}

TEST(MeshDefects, MeshesOfOtherProgramsPass) {
  const std::filesystem::path folder = REFERENCE_FOLDER "/meshes";
  if (!exists(folder)) GTEST_SKIP() << no_third_party_data << folder;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
    if (file.extension() != ".msh") continue;
    EXPECT_FALSE(find_contact(build_mesh(read_msh(file, file)).mesh)) << file;
  }
}

}  // namespace
}  // namespace eigenbayes::detail
