#pragma once

#include "evolution/pencil.hpp"
#include "fem/field_rule.hpp"

namespace eigenbayes::detail {

/// The loads of an unknown field that multiplies one input, from its values at a rule's sites.
class FieldLoads {
 public:
  /// For integrals of `density` times the field. A nodal rule needs that density's `mass` matrix.
  /// `rule` must outlive it. Collective.
  FieldLoads(const FieldRule& rule, Matrix Loads::*member, const Coefficient& density, Vector mass);
  /// For fixed values that are the field times these factors on the nodes.
  FieldLoads(const Space& space, Vector factors);
  FieldLoads(const FieldLoads&) = delete;
  FieldLoads& operator=(const FieldLoads&) = delete;
  ~FieldLoads() = default;

  /// The block may go on with values at further sites. Collective.
  Loads of(ConstView values) const;
  void add_transposed(const Loads& adjoint, View gradients) const;

  /// For an initial state: each reading at t = 0, from all the field's values.
  SparseRows at_zero;

 private:
  Matrix Loads::*member_;
  int sites_;
  Vector entries_;  ///< of the mass matrix, or the factors
  std::optional<FieldRule::Loads> integrals_;
  const Layout* layout_ = nullptr;
};

}  // namespace eigenbayes::detail
