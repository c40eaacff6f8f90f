#pragma once

#include "priors/prior.hpp"
#include "priors/series.hpp"
#include "priors/tail_variance.hpp"
#include "spectral/fractional_power.hpp"

namespace eigenbayes::detail {

/// A series beyond its computed modes. Its covariance C is an operator, applied by solves.
///
/// The values b . f that the data or the user look at get coordinates of their own. With the loads
/// b made orthonormal in C, each adds the function C b times a standard normal number, and the
/// remainder is independent of them all. Its variance is the tail's less their squares.
///
/// All calls are collective over the grid.
class SeriesTail {
 public:
  /// `series` must outlive it. Its basis is spread over `grid`, and it has a `tail_variance`.
  SeriesTail(const Space& space, const SystemFamily& family, ProcessGrid grid,
             const Series& series);

  // As in OpenPrior.
  Matrix add_loads(Matrix loads, double floor);
  void add_functionals(Matrix loads);
  void add_points(std::span<const Point> points, const Located& located, double floor);
  int added() const { return functions_.cols() + point_functions_.cols(); }

  /// Writes the added functions' parts on the mesh, at this rank's share of the owned nodes.
  void copy_functions(View into) const;
  /// Takes the rows `share` of the list's values of the modes and those functions. It adds the part
  /// that is finer than the mesh where a site is pointwise, and elsewhere leaves the points' out.
  void complete(const SiteList& list, Range share, View rows) const;
  bool has_points() const { return point_functions_.cols() > 0; }

  /// The remainder's variance at all the sites, from such completed rows.
  Vector remainder(const SiteList& list, Range share, ConstView rows);
  Matrix remainder_draws(std::uint64_t seed, Purpose purpose, int first, int count);

 private:
  struct Doubt;

  Matrix products(const Matrix& stored, const Matrix& block) const;
  Matrix expand(const Matrix& stored, const Matrix& coefficients) const;
  Matrix without_added(Matrix loads) const;
  void keep(const Matrix& loads, const Matrix& functions, const Matrix& gram, double floor);
  Matrix later_times(const Matrix& loads, double time);
  void remove_points(Matrix& draws);
  bool is_near_a_point(const Point& x) const;
  Vector exact_tails(std::span<const Doubt> chosen, std::span<const Site> sites);
  void settle_doubts(const SiteList& list, const Vector& tails, Vector& remainders);

  const Space& space_;
  ProcessGrid grid_;
  const Series& series_;
  const TailVariance& variance_;
  double alpha_;
  double last_variance_;  ///< of the last computed mode, the unit of `power_` and `variance_`
  FractionalPower power_;
  Range share_;  ///< of the owned nodes, in the matrices below

  Matrix loads_;
  Matrix functions_;

  std::optional<TailVariance::ShortTimes> at_points_;
  std::vector<LocalBox> point_boxes_;
  Matrix whitening_;  ///< from the points' values to their coordinates, a column for each
  Matrix point_functions_;
  Located located_;
  Matrix completed_functions_;  ///< with their finer part at the nodes, once draws need that
};

}  // namespace eigenbayes::detail
