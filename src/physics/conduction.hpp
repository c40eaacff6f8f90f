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

  /// If not, every block must be a single column.
  virtual bool takes_blocks() const { return false; }
  /// Whether `a` may be `batch_width` wide. Each column of a later block then goes with its own
  /// matrix. It must be asked before the first batch, since it sets up their solver.
  virtual bool takes_batches() { return false; }

  /// False if K(a) is not positive definite. In a batch, such a matrix gives NaN solutions instead.
  virtual bool set(ConstView a) = 0;
  /// Solves in place, with zeros at the fixed nodes. A batch may keep this relative error in the
  /// energy norm.
  virtual void solve(View loads, double tolerance) = 0;
  /// result = K(a) u without the Robin terms, which is linear in `a`.
  virtual void apply(ConstView a, ConstView u, View result) = 0;
  /// result = K(a) lift with them, for the `a` that is set and a lift that is zero at the free
  /// nodes.
  virtual void apply_to_lift(ConstView a, std::span<const double> lift, View result) = 0;
  /// The derivative of v' K(a) u with respect to each value of `a`, on this rank's cells.
  virtual void sensitivity(ConstView v, ConstView u, View result) = 0;
  virtual double cost() const = 0;
};

/// `site_class` numbers the class of each of conduction_sites(). `centre`, unless it
/// is empty, is a conductivity that is like those to come. Collective.
std::unique_ptr<Conduction> make_conduction(const Space& space, const SystemFamily& family,
                                            const Boundary& boundary,
                                            std::span<const int> site_class, Vector centre);

}  // namespace eigenbayes::detail
