#pragma once

#include "fem/level.hpp"
#include "fem/locator.hpp"
#include "physics/field_loads.hpp"
#include "physics/sampling.hpp"
#include "physics/time_functions.hpp"

namespace eigenbayes::detail {

/// One load on the equation with its course in time, perhaps times an unknown.
struct Drive {
  Loads loads;                           ///< one column; none for an unknown field
  Vector at_zero;                        ///< for an initial state, its readings at t = 0
  std::shared_ptr<const Signal> signal;  ///< null for an initial state
  int unknown = Equation::known;
  int experiment = every_experiment;
  std::shared_ptr<const FieldLoads> field;

  /// For a drive that is no field's.
  void scale(double factor);
};

/// An equation's coefficients for one value of its numbers.
struct Medium {
  Vector numbers;
  Coefficient capacity;
  Boundary boundary;  ///< with the transfer coefficients, and no values
  Vector mass;        ///< empty for a steady model
};

/// Integrates an equation's terms on one level. All calls are collective over the space group.
class DriveMaker {
 public:
  /// `rules` carry the unknowns on the body. All arguments must outlive this object.
  DriveMaker(const Space& space, const Equation& equation, const Sampling& sampling,
             TimeFunctions& functions, std::span<const std::optional<FieldRule>> rules);

  /// How closely a shape that moves is followed, relative to its load.
  static constexpr double moving_tolerance = 1e-5;
  bool has_moving_shape() const { return has_moving_shape_; }

  /// A term's drives. Given a `value`, that stands for its unknown, and for a history it must be
  /// one expression in t.
  std::vector<Drive> of(const Equation::Term& term, const Medium& medium,
                        const Coefficient* value = nullptr);
  /// What remains to drive u - datum. `losses` is K times a vector of ones.
  std::vector<Drive> of_datum(double datum, const Medium& medium, const Vector& losses);

 private:
  Drive integrate(const Equation::Term& term, const Medium& medium, const Coefficient& shape) const;
  std::shared_ptr<const FieldLoads> field_loads(const Equation::Term& term, const Medium& medium,
                                                const Coefficient& slope) const;
  SparseRows initial_forms(const FieldRule& rule, const Coefficient& slope) const;
  std::vector<Site> initial_points() const;
  std::vector<Drive> moving(const Equation::Term& term, const Medium& medium, Field shape,
                            const Expression& whole, const TimeFunctions::Product& signal);

  const Space& space_;
  const Equation& equation_;
  const Sampling& sampling_;
  TimeFunctions& functions_;
  std::span<const std::optional<FieldRule>> rules_;
  bool has_moving_shape_ = false;
  std::optional<Locator> locator_;  ///< if there are point sources
};

/// Sums the drives that have the same unknown, signal and experiment, except those of fields. One
/// that all `experiments` share joins theirs, if each has its like.
std::vector<Drive> merged(std::vector<Drive> drives, std::span<const int> experiments);

/// Where a point source lies on this rank, if it does. Refuses one outside the mesh. Collective.
std::vector<Site> locate_source(const Locator& locator, const DistributedMesh& mesh, const Point& x,
                                const PointSource& source);

}  // namespace eigenbayes::detail
