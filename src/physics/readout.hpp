#pragma once

#include "fem/space.hpp"

namespace eigenbayes::detail {

constexpr int every_experiment = -1;

/// What a forward map is to read of the state: linear forms, each at one or more times. Sensors,
/// functionals and forecasts differ only in these. It suits every degree on one mesh.
struct Readout {
  /// The first forms are the values at this rank's points.
  std::vector<Site> points;
  /// The others are integrals against these weights. Every rank reads its own cells' part.
  std::vector<Coefficient> weights;

  struct Reading {
    int form;
    double time;
  };
  std::vector<Reading> readings;
  /// The experiment that each form reads. Those that it leaves out read the one that outputs show.
  std::vector<int> experiments;

  /// One reading for each site. A point that is read many times in one experiment becomes one form.
  static Readout at_points(std::span<const Site> sites, std::span<const double> times,
                           std::span<const int> experiments = {});
  /// Adds a reading of an integral, once there are all the points.
  void add_integral(Coefficient weight, double time);

  int size() const { return static_cast<int>(readings.size()); }
  int form_count() const { return static_cast<int>(points.size() + weights.size()); }
  bool is_point(int form) const { return form < std::ssize(points); }
  const Coefficient& weight_of(int form) const { return weights[form - points.size()]; }

  /// Some of the forms, in ascending order, as rows over a space's nodes. Collective.
  SparseRows forms(const Space& space, std::span<const int> wanted) const;
  /// The form of each reading, for a state that does not change. Collective.
  SparseRows form_of_each_reading(const Space& space) const;
};

}  // namespace eigenbayes::detail
