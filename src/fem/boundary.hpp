#pragma once

#include <optional>

#include "fem/field.hpp"
#include "fem/space.hpp"

namespace eigenbayes::detail {

struct CellOrFacet;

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
  /// For each of the mesh's boundary labels, the condition that covers it, by match_groups().
  std::vector<int> condition_of_labels(const Mesh& mesh) const;
};

/// Boundary conditions on one space. Members that return vectors are collective.
class Boundary {
 public:
  Boundary(const Space& space, const BoundaryOptions& options);

  using Kinds = std::initializer_list<BoundaryKind>;

  /// The nodes on the parts of these kinds.
  std::vector<bool> nodes_on(Kinds kinds) const;
  /// The conditions' values less `datum` at those nodes, and zero elsewhere. Where parts meet, the
  /// kind listed first decides, and parts of one kind are averaged. Values that jump or have narrow
  /// features are projected in L2, since the nodes would miss or misplace those.
  Vector values_on(Kinds kinds, double datum = 0) const;
  /// The fixed value that is nearest to zero, or else the ambient one, if there is any. A state
  /// that is solved for as its difference from this keeps its digits under any offset.
  std::optional<double> datum() const;

  /// Adds the integral of h u v over the Robin parts to a matrix's entries.
  void add_transfer(std::span<double> entries) const;
  /// The inward flux and h (ambient - datum), integrated against each basis function.
  Vector flux_load(double datum = 0) const;
  /// Whether all boundary values and fluxes are zero.
  bool is_homogeneous() const { return homogeneous_; }

  /// The same parts with other transfer coefficients, one for each, and with no values.
  Boundary with_transfers(std::span<const Coefficient> transfers) const;
  /// The same with one part's value replaced.
  Boundary with_value(int part, Coefficient value) const;
  /// The entries of the integral of `density` u v over one part. It must not be negative.
  Vector part_matrix(int part, const Coefficient& density) const;
  /// The entries of the matrix that takes a function f to the flux_load() of the value `density` f
  /// on one part. The density must not be negative.
  Vector flux_matrix(int part, const Coefficient& density) const;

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

  /// Two columns: the sum of the values that parts of one kind give each node, and their number.
  /// The values are less the datum, and are left out without one.
  Matrix nodal_sums(BoundaryKind kind, std::optional<double> datum) const;
  std::vector<CellOrFacet> facets_of(const Part& part) const;
  bool has_features(BoundaryKind kind) const;
  void project(BoundaryKind kind, double datum, Vector& values) const;
  /// These integrate over one part, on this rank's facets.
  void add_part_load(const Part& part, const Coefficient& field, Vector& load) const;
  void add_part_products(const Part& part, const Coefficient& field,
                         std::span<double> entries) const;

  const Space& space_;
  std::vector<Part> parts_;
  std::vector<Facet> facets_;
  bool homogeneous_ = true;
};

}  // namespace eigenbayes::detail
