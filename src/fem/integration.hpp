#pragma once

#include "fem/field_sampler.hpp"

// Integrals of users' fields, by the rules that sample_field() finds for them.
namespace eigenbayes::detail {

/// Adds the samples' integral against each basis function to a vector over the space's nodes.
void add_load(const Space& space, const FieldSamples& samples, const Matrix& basis, Vector& load);

/// The integral of the field times each basis function, on this rank's cells alone. Collective.
Vector local_load(const Space& space, const Coefficient& field);
/// The same over the whole domain, complete on the ghosts too.
Vector load_vector(const Space& space, const Coefficient& field);

double integral(const Space& space, const Coefficient& field);

/// local_load() and the square of l2_norm(), from one pass over the field.
struct LoadAndNorm {
  Vector local_load;
  double squared_norm = 0;
};
LoadAndNorm load_and_norm(const Space& space, const Coefficient& field);
double l2_norm(const Space& space, const Coefficient& field);
/// The L2 norm of the field less a function of the space.
double l2_distance(const Space& space, const Coefficient& field, std::span<const double> function);

/// The field at the sites. Collective, since a bad value on one rank must stop them all.
Vector values_at(const DistributedMesh& mesh, const Coefficient& field,
                 std::span<const Site> sites);

}  // namespace eigenbayes::detail
