#pragma once

#include <memory>

#include "fem/boundary.hpp"
#include "linalg/solver.hpp"
#include "physics/conductivity_matrix.hpp"

namespace eigenbayes::detail {

/// The matrix K(a) of -div(a grad u) with its Robin terms, for one conductivity after another.
/// `a` has one value for each class of sites. Vectors over the nodes are complete on the ghosts.
class Conduction {
 public:
  virtual ~Conduction() = default;

  /// False if K(a) is not positive definite.
  virtual bool set(std::span<const double> a) = 0;
  /// Solves in place, with zeros at the fixed nodes.
  virtual void solve(std::span<double> load) = 0;
  /// result = K(a) u without the Robin terms, which is linear in `a`.
  virtual void apply(std::span<const double> a, std::span<const double> u,
                     std::span<double> result) = 0;
  /// The derivative of v' K(a) u with respect to each value of `a`, on this rank's cells.
  virtual void sensitivity(std::span<const double> v, std::span<const double> u,
                           std::span<double> result) = 0;
  virtual double cost() const = 0;
};

/// `site_class` numbers the class of each of conduction_sites(). Collective.
std::unique_ptr<Conduction> make_conduction(const Space& space, const SystemFamily& family,
                                            const Boundary& boundary,
                                            std::span<const int> site_class);

}  // namespace eigenbayes::detail
