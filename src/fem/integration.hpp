#pragma once

#include "fem/field.hpp"
#include "fem/space.hpp"

// Integrals of users' fields. These may vary or jump inside a cell, above all in the large cells
// of a high degree, so cells are subdivided until the rule resolves the field.
namespace eigenbayes::detail {

/// A quadrature rule on part of one cell, with the field's values.
struct FieldSamples {
  std::vector<Site> sites;
  Vector weights;
  Vector values;
  const Matrix* basis = nullptr;  ///< the space's basis functions at the sites
};

/// Calls `visit` with rules that together cover this rank's cells. Collective.
void sample_field(const Space& space, const Coefficient& field,
                  const std::function<void(const FieldSamples&)>& visit);

/// The integral of the field times each basis function, on this rank's cells alone. Collective.
Vector local_load(const Space& space, const Coefficient& field);
/// The same over the whole domain, complete on the ghosts too.
Vector load_vector(const Space& space, const Coefficient& field);

double integral(const Space& space, const Coefficient& field);

double l2_norm(const Space& space, const Coefficient& field);
/// The L2 norm of the field less a function of the space.
double l2_distance(const Space& space, const Coefficient& field, std::span<const double> function);

/// For each cell, the share of a positive field's integral that lies in features, such as a thin
/// layer, which none of the points of assembly meets. Collective.
Vector unseen_variation(const Space& space, const Coefficient& field);

/// The field at the sites. Collective, since a bad value on one rank must stop them all.
Vector values_at(const DistributedMesh& mesh, const Coefficient& field,
                 std::span<const Site> sites);

}  // namespace eigenbayes::detail
