#include <fmt/format.h>

#include "config/sections.hpp"
#include "mesh/file_formats.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int most_polygon_vertices = 10000;
constexpr int highest_user_degree = 10;

enum class ShapeName { interval, box, ellipse, ellipsoid, polygon };

/// One number for every axis, or one for each.
Point per_axis(const Section& mesh, std::string_view key, const Vector& values, int dim,
               double fallback) {
  if (values.size() > 1 && std::ssize(values) != dim) {
    mesh.reject(key, fmt::format("needs one number, or {} for this shape.", dim));
  }
  Point point{};
  for (int k = 0; k < dim; ++k) point[k] = values.empty() ? fallback : values[k % values.size()];
  return point;
}

void read_box(Section& mesh, bool is_interval, MeshOptions& options) {
  const Vector lower = mesh.numbers("lower");
  const Vector upper = mesh.numbers("upper");
  const Vector cells = mesh.numbers("cells", {1, 1e9}, true);
  const auto longest = static_cast<int>(std::max({lower.size(), upper.size(), cells.size()}));
  const bool has_list = mesh.is_list("lower") || mesh.is_list("upper") || mesh.is_list("cells");
  if (!is_interval && !has_list) {
    mesh.reject("upper", "must be a list with one number for each axis, such as [1, 1].");
  }
  const int dim = options.box_dim = is_interval ? 1 : std::min(longest, 3);
  options.source = MeshOptions::Source::box;
  options.box = {per_axis(mesh, "lower", lower, dim, 0), per_axis(mesh, "upper", upper, dim, 1)};
  for (int k = 0; k < dim; ++k) {
    if (options.box.extent()[k] <= 0) mesh.reject("upper", "must exceed mesh.lower on every axis.");
  }
  mesh.exclude("cells", "size");
  if (cells.empty()) return;
  const Point counts = per_axis(mesh, "cells", cells, dim, 1);
  options.cells = {int(counts[0]), int(counts[1]), int(counts[2])};
}

void read_ellipsoid(Section& mesh, int dim, MeshOptions& options) {
  mesh.require("semi_axes", fmt::format("Give the {} half-lengths of the axes.", dim));
  options.source = MeshOptions::Source::ellipsoid;
  options.ellipsoid = {.dim = dim,
                       .semi_axes = per_axis(mesh, "semi_axes",
                                             mesh.numbers("semi_axes", Bounds::positive()), dim, 1),
                       .angle = mesh.number_or("angle", 0),
                       .centre = per_axis(mesh, "centre", mesh.numbers("centre"), dim, 0)};
}

void read_polygon(Section& mesh, MeshOptions& options) {
  options.source = MeshOptions::Source::polygon;
  std::vector<Point>& vertices = options.vertices =
      mesh.require("vertices", "List the corners in order, such as [[0, 0], [1, 0], [0, 1]].")
          .plane_points("vertices");
  if (vertices.size() > 1 && vertices.front() == vertices.back()) vertices.pop_back();
  if (vertices.size() < 3 || vertices.size() > most_polygon_vertices) {
    mesh.reject("vertices", fmt::format("must have 3 to {} corners.", most_polygon_vertices));
  }
}

}  // namespace

MeshOptions read_mesh(Section& root) {
  Section mesh = root.require("mesh", "Add a [mesh] table with a file or a shape.")
                     .child("mesh", {"file", "scale", "cracks", "subdivide", "shape", "lower",
                                     "upper", "cells", "semi_axes", "angle", "centre", "vertices",
                                     "size", "degree", "tolerance"});
  MeshOptions options;
  mesh.exclude("file", "shape");
  if (const auto file = mesh.file("file")) {
    const std::optional<FileFormat> format = file_format(*file);
    if (!format || format->kind == FileKind::image)
      mesh.reject("file",
                  fmt::format("must be a file that Gmsh opens, such as {}.", mesh_extensions));
    options.has_cracks = mesh.has("cracks") && mesh.flag_or("cracks", false);
    options.file = *file;
    options.subdivide =
        static_cast<int>(mesh.integer("subdivide", 1, highest_user_degree).value_or(1));
    options.scale = mesh.number_or("scale", 1, Bounds::positive());
  } else {
    mesh.require(
        "shape",
        "Give mesh.file, or one of the shapes interval, box, ellipse, ellipsoid and polygon.");
    const auto shape = static_cast<ShapeName>(
        mesh.choice("shape", {"interval", "box", "ellipse", "ellipsoid", "polygon"}).value());
    if (shape == ShapeName::interval || shape == ShapeName::box) {
      read_box(mesh, shape == ShapeName::interval, options);
    } else if (shape == ShapeName::ellipse || shape == ShapeName::ellipsoid) {
      read_ellipsoid(mesh, shape == ShapeName::ellipse ? 2 : 3, options);
    } else {
      read_polygon(mesh, options);
    }
  }
  options.size = mesh.number("size", Bounds::positive());
  options.degree = mesh.integer("degree", 1, highest_user_degree);
  options.tolerance_is_given = mesh.has("tolerance");
  options.tolerance = mesh.number("tolerance", {1e-10, 0.5}).value_or(options.tolerance);
  mesh.finish(mesh.has("file") ? "to a mesh file" : "to this shape");
  return options;
}

}  // namespace eigenbayes::detail
