#pragma once

#include "mesh/mesh.hpp"

// Meshes of the built-in shapes. Each has one region, `domain`.
namespace eigenbayes::detail {

/// A tensor grid with the sides left, right, bottom, top, back and front, numbered from 1.
Mesh box_mesh(int dim, const Box& box, const std::array<int, 3>& cells);
/// This rank's run of its cells, in an order that no rank has to see whole.
Mesh box_part(int dim, const Box& box, const std::array<int, 3>& cells, const Comm& comm);

struct Ellipsoid {
  int dim = 2;
  Point semi_axes{};
  double angle = 0;  ///< about z
  Point centre{};
};

/// Cells of about the given size, curved along the one side, `boundary`. Their order is at least
/// `least_order`, and high enough to keep the geometry's error far below `tolerance`.
Mesh ellipsoid_mesh(const Ellipsoid& shape, double size, int least_order, double tolerance,
                    const std::string& source);

/// Triangles from Gmsh. Side k, from vertex k to the next, is group k, counted from 1; together
/// they are `boundary`. `source` names the polygon in messages.
Mesh polygon_mesh(const std::vector<Point>& vertices, double size, const std::string& source);

/// The area of a polygon. Refuses one that touches or crosses itself.
double polygon_area(const std::vector<Point>& vertices, const std::string& source);

void scale_mesh(Mesh& mesh, double factor, const Point& then_shift = {});

}  // namespace eigenbayes::detail
