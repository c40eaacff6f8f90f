#include "fem/field_rule.hpp"

#include "fem/assembly.hpp"
#include "fem/integration.hpp"
#include "fem/sampled_basis.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

FieldRule::FieldRule(const Space& space, bool continuous) : space_(space), nodal_(continuous) {
  if (nodal_) {
    sites_ = space.owned_sites();
    return;
  }
  const Mesh& mesh = space.mesh().local();
  const Quadrature rule = assembly_rule(space);
  sites_ = sites_in_every_cell(mesh, rule.points);
  basis_ = space.element().values_at(rule.points);
  TabulatedMap map(mesh, rule.points);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (int q = 0; q < rule.size(); ++q)
      measures_.push_back(rule.weights[q] * std::abs(mapped[q].jacobian.determinant()));
  }
}

Vector FieldRule::weights_for(const Coefficient& weight) const {
  if (nodal_) {
    Vector load = load_vector(space_, weight);
    load.resize(sites_.size());
    return load;
  }
  // In each cell the weight is replaced by its projection on the element's polynomials.
  Matrix moments(space_.mesh().local().cell_count(), basis_.cols());
  SampledBasis basis(space_);
  sample_field(space_, weight, [&](const FieldSamples& samples) {
    const Matrix& rows = basis.at(samples);
    for (int q = 0; q < rows.rows(); ++q)
      add_scaled(samples.weights[q] * samples.values[q], rows.row(q), moments.row(samples.cell()));
  });
  Vector weights = measures_;
  CellMatrix mass(space_, Form::mass, Coefficient::constant(1));
  for (int cell = 0; cell < moments.rows(); ++cell) {
    const Vector projected = product(basis_, product(inverse(mass(cell)), moments.row(cell)));
    for (int q = 0; q < basis_.rows(); ++q)
      weights[std::size_t(cell) * basis_.rows() + q] *= projected[q];
  }
  return weights;
}

FieldRule::Loads::Loads(const FieldRule& rule, const Coefficient& density, const Vector& mass)
    : rule_(rule), mass_(mass) {
  if (rule.nodal_) return;
  const DistributedMesh& mesh = rule.space_.mesh();
  Vector values = values_at(mesh, density, rule.sites_);
  for (std::size_t s = 0; s < values.size(); ++s) values[s] *= rule.measures_[s];
  // The mass matrix holds what the points miss of the density, and so must the loads.
  if (mesh.comm().any(!cells_with_features(mesh, density).empty()))
    values = rule.weights_for(density);
  for (std::size_t s = 0; s < values.size(); ++s) {
    const std::span<const int> nodes = rule.space_.cell_nodes(rule.sites_[s].cell);
    const std::span<const double> basis = rule.basis_.row(static_cast<int>(s % rule.basis_.rows()));
    for (std::size_t n = 0; n < nodes.size(); ++n)
      weighted_basis_.add(nodes[n], values[s] * basis[n]);
    weighted_basis_.end_row();
  }
}

Matrix FieldRule::Loads::of(ConstView fields) const {
  const Space& space = rule_.space_;
  Matrix loads(space.size(), fields.cols);
  if (rule_.nodal_) {
    Matrix functions(space.size(), fields.cols);
    copy(fields, functions);
    space.layout().update_ghosts(functions);
    space.pattern().multiply(mass_, functions, loads);
  } else {
    weighted_basis_.add_transposed(fields, loads);
  }
  space.layout().sum_shared(loads);
  return loads;
}

Matrix FieldRule::Loads::transposed(const Matrix& functions) const {
  if (!rule_.nodal_) return weighted_basis_ * functions;
  const auto owned = static_cast<int>(rule_.sites_.size());
  return Matrix(of(functions.view().row_range(0, owned)).view().row_range(0, owned));
}

}  // namespace eigenbayes::detail
