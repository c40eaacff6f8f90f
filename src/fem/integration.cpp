#include "fem/integration.hpp"

#include "fem/sampled_basis.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

void add_load(const Space& space, const FieldSamples& samples, const Matrix& basis, Vector& load) {
  Vector weighted = samples.weights;
  for (std::size_t q = 0; q < weighted.size(); ++q) weighted[q] *= samples.values[q];
  const Vector moments = product(basis, weighted, Op::transposed);
  const std::span<const int> nodes = space.cell_nodes(samples.cell());
  for (std::size_t n = 0; n < nodes.size(); ++n) load[nodes[n]] += moments[n];
}

Vector local_load(const Space& space, const Coefficient& field) {
  Vector load(space.size());
  SampledBasis basis(space);
  sample_field(space, field, [&](const FieldSamples& samples) {
    add_load(space, samples, basis.at(samples), load);
  });
  return load;
}

LoadAndNorm load_and_norm(const Space& space, const Coefficient& field) {
  LoadAndNorm found{Vector(space.size())};
  SampledBasis basis(space);
  const auto add = [&](const FieldSamples& samples) {
    add_load(space, samples, basis.at(samples), found.local_load);
    for (std::size_t q = 0; q < samples.values.size(); ++q)
      found.squared_norm += samples.weights[q] * samples.values[q] * samples.values[q];
  };
  sample_field(space, field, add, Integrand::product);
  found.squared_norm = space.comm().sum(found.squared_norm);
  return found;
}

Vector load_vector(const Space& space, const Coefficient& field) {
  Vector load = local_load(space, field);
  space.layout().sum_shared(as_writable_column(load));
  return load;
}

double integral(const Space& space, const Coefficient& field) {
  double sum = 0;
  sample_field(space, field,
               [&](const FieldSamples& samples) { sum += dot(samples.weights, samples.values); });
  return space.comm().sum(sum);
}

double l2_norm(const Space& space, const Coefficient& field) {
  return std::sqrt(integral(space, field * field));
}

double l2_distance(const Space& space, const Coefficient& field, std::span<const double> function) {
  double sum = 0;
  SampledBasis basis(space);
  Vector nodal(space.element().size());
  const auto add = [&](const FieldSamples& samples) {
    space.gather(samples.cell(), as_column(function), as_writable_column(nodal));
    const Vector gaps = combine(samples.values, -1, product(basis.at(samples), nodal));
    for (std::size_t q = 0; q < gaps.size(); ++q) sum += samples.weights[q] * gaps[q] * gaps[q];
  };
  sample_field(space, field, add, Integrand::product);
  return std::sqrt(space.comm().sum(sum));
}

Vector values_at(const DistributedMesh& mesh, const Coefficient& field,
                 std::span<const Site> sites) {
  Vector values;
  values.reserve(sites.size());
  mesh.comm().together([&] {
    for (const Site& site : sites) {
      values.push_back(field.at(site));
    }
  });
  return values;
}

}  // namespace eigenbayes::detail
