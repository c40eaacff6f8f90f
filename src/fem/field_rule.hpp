#pragma once

#include "fem/space.hpp"

namespace eigenbayes::detail {

/// The sites that carry a field for integration: the nodes if it is continuous, and otherwise a
/// Gauss rule in each cell. Collective.
class FieldRule {
 public:
  FieldRule(const Space& space, bool continuous);

  bool is_nodal() const { return nodal_; }
  const std::vector<Site>& sites() const { return sites_; }

  /// Weights whose products with a field's values, summed over the ranks, give its integral
  /// against `weight`. They are exact for fields of the space's degree, even if `weight` jumps.
  Vector weights_for(const Coefficient& weight) const;

  /// The integrals of `density` times a block of fields against each basis function, and the
  /// transpose of that map. `mass` holds the entries of the density's mass matrix.
  class Loads {
   public:
    Loads(const FieldRule& rule, const Coefficient& density, const Vector& mass);
    Matrix of(ConstView fields) const;
    Matrix transposed(const Matrix& functions) const;

   private:
    const FieldRule& rule_;
    const Vector& mass_;
    SparseRows weighted_basis_;
  };

 private:
  const Space& space_;
  bool nodal_;
  std::vector<Site> sites_;
  Vector measures_;  ///< of the Gauss points
  Matrix basis_;     ///< at one cell's Gauss points
};

}  // namespace eigenbayes::detail
