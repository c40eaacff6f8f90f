#pragma once

#include "fem/field.hpp"
#include "fem/space.hpp"

namespace eigenbayes::detail {

enum class BoundaryKind { dirichlet, neumann, robin };

struct BoundaryCondition {
  std::string part = "rest";
  BoundaryKind kind = BoundaryKind::dirichlet;
  Field value;     ///< u, the inward flux, or the ambient value, by kind
  Field transfer;  ///< h in the outward flux h (u - ambient)
};

struct BoundaryOptions {
  std::vector<BoundaryCondition> conditions{BoundaryCondition{}};
  std::string origin;  ///< the place in the case, for messages

  /// Equal only for conditions that give the same matrices, and with `values` the same loads too.
  std::string key(bool values) const;
};

/// Boundary conditions on one space. Members that return vectors are collective.
class Boundary {
 public:
  Boundary(const Space& space, const BoundaryOptions& options);

  using Kinds = std::initializer_list<BoundaryKind>;

  /// The nodes on the parts of these kinds.
  std::vector<bool> nodes_on(Kinds kinds) const;
  /// The conditions' values at those nodes, and zero elsewhere. Where parts meet, the kind listed
  /// first decides, and parts of one kind are averaged.
  Vector values_on(Kinds kinds) const;

  /// Adds the integral of h u v over the Robin parts to a matrix's entries.
  void add_transfer(std::span<double> entries) const;
  /// The inward flux and h times the ambient value, integrated against each basis function.
  Vector flux_load() const;
  /// Whether all boundary values and fluxes are zero.
  bool is_homogeneous() const { return homogeneous_; }

 private:
  struct Part {
    BoundaryKind kind;
    Coefficient value;
    Coefficient transfer;
  };
  struct Facet {
    int cell;
    int number;  ///< in the reference cell
    int part;
  };
  using FacetVisit =
      std::function<void(const Facet&, const Site&, double weight, std::span<const double> basis)>;

  /// Two columns: the sum of the values that parts of one kind give each node, and their number.
  Matrix nodal_sums(BoundaryKind kind, bool with_values) const;
  void for_each_flux_point(const FacetVisit& visit) const;

  const Space& space_;
  std::vector<Part> parts_;
  std::vector<Facet> facets_;
  bool homogeneous_ = true;
};

}  // namespace eigenbayes::detail
