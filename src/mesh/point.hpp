#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <string>

// Geometry is always three-dimensional. Lower dimensions have zero coordinates and unit Jacobian
// columns in the unused axes, so one formula serves them all.
namespace eigenbayes::detail {

struct Point : std::array<double, 3> {};

inline Point operator+(const Point& a, const Point& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Point operator-(const Point& a, const Point& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Point operator*(double factor, const Point& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}
inline double inner(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline double norm(const Point& a) { return std::sqrt(inner(a, a)); }
inline Point normalised(const Point& a) { return (1 / norm(a)) * a; }
inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// From up to three coordinates.
inline Point to_point(std::span<const double> coordinates) {
  Point x{};
  std::copy(coordinates.begin(), coordinates.end(), x.begin());
  return x;
}

/// "(0.5, 2)"
std::string format_point(const Point& x, int dim);

/// A 3 x 3 matrix by its columns.
struct Frame {
  std::array<Point, 3> columns{Point{1, 0, 0}, Point{0, 1, 0}, Point{0, 0, 1}};

  Point operator*(const Point& v) const {
    return v[0] * columns[0] + v[1] * columns[1] + v[2] * columns[2];
  }
  Point transposed_times(const Point& v) const {
    return {inner(columns[0], v), inner(columns[1], v), inner(columns[2], v)};
  }
  double determinant() const { return inner(columns[0], cross(columns[1], columns[2])); }
  /// The inverse transpose, which maps reference gradients to physical ones.
  Frame dual() const {
    const double scale = 1 / determinant();
    return {{scale * cross(columns[1], columns[2]), scale * cross(columns[2], columns[0]),
             scale * cross(columns[0], columns[1])}};
  }
  Point solve(const Point& v) const { return dual().transposed_times(v); }
};

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Box {
  Point lower{infinity, infinity, infinity};
  Point upper{-infinity, -infinity, -infinity};

  void include(const Point& x) {
    for (int k = 0; k < 3; ++k) {
      lower[k] = std::min(lower[k], x[k]);
      upper[k] = std::max(upper[k], x[k]);
    }
  }
  Box widened(double margin) const {
    return {lower - Point{margin, margin, margin}, upper + Point{margin, margin, margin}};
  }
  Point extent() const { return upper - lower; }
  double diameter() const { return norm(extent()); }
  double squared_distance(const Point& x) const {
    double sum = 0;
    for (int k = 0; k < 3; ++k) {
      const double gap = std::max({lower[k] - x[k], x[k] - upper[k], 0.0});
      sum += gap * gap;
    }
    return sum;
  }
};

inline Box bounding_box(std::span<const Point> points) {
  Box box;
  for (const Point& x : points) box.include(x);
  return box;
}

}  // namespace eigenbayes::detail
