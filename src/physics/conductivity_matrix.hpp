#pragma once

#include <memory>

#include "fem/space.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {

/// The points at which a conductivity is needed: this Gauss rule in each cell.
Quadrature conduction_rule(const ReferenceCell& cell, int degree);
std::vector<Site> conduction_sites(const Space& space);

/// Whether all lie in the range within which a product of two cannot overflow.
bool are_conductivities(std::span<const double> values);

/// The matrix K(a) of -div(a grad u) on this rank's cells, for one conductivity after another. `a`
/// has one value for each class of sites. Blocks over the nodes are complete on the ghosts.
class ConductivityMatrix {
 public:
  virtual ~ConductivityMatrix() = default;

  /// Its entries in the space's pattern, a column for each of `a`.
  virtual void assemble(ConstView a, View entries) = 0;
  /// result = K(a) u for an `a` of any sign, before the ranks' parts are summed. Either of them may
  /// be a single column, which then goes with all the other's.
  virtual void apply(ConstView a, ConstView u, View result) = 0;
  /// The derivative of v' K(a) u with respect to each value of `a`. Again u may be a single column.
  /// If the result is one, it is the sum over the columns.
  virtual void sensitivity(ConstView v, ConstView u, View result) = 0;
};

/// `site_class` numbers the class of each of conduction_sites(). `space` must outlive the result.
/// If there are `roots`, one R for each site, the conductivity is the tensor a R R'.
std::unique_ptr<ConductivityMatrix> make_conductivity_matrix(const Space& space,
                                                             std::span<const int> site_class,
                                                             std::span<const Frame> roots = {});
/// About how much memory that takes for each cell.
double conductivity_bytes_per_cell(Shape shape, int degree);

/// From reference gradients to physical ones, times a site's R'.
Frame gradient_map(const Frame& jacobian, std::span<const Frame> roots, std::size_t site);

}  // namespace eigenbayes::detail
