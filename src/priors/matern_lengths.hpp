#pragma once

#include <optional>

#include "core/matrix.hpp"
#include "inference/number_prior.hpp"
#include "mesh/point.hpp"

namespace eigenbayes::detail {

/// The correlation lengths of a Matérn field: one for all directions, or one along each of its
/// axes.
struct MaternLengths {
  struct Entry {
    double value = 1;
    bool is_unknown = false;
    std::optional<NumberPrior> prior;  ///< absent for the default, until there is a domain
  };
  std::vector<Entry> entries;
  bool is_list = false;
  /// In radians, anticlockwise. They turn the axes about z, then about the turned y, and then about
  /// the turned x. Those that are missing are 0.
  Vector angles;
  std::string origin = "prior.length";
  std::string angle_origin = "prior.angle";

  /// As in Covariance.
  MaternLengths on_domain(int dim, const Point& extent) const;
  std::vector<Number> unknown() const;
  MaternLengths with(std::span<const double> values) const;

  double shortest() const;
  /// To coordinates in which the field is isotropic with this length.
  Frame stretch(double length) const;
};

std::vector<Point> stretched(const Frame& stretch, std::vector<Point> points);

}  // namespace eigenbayes::detail
