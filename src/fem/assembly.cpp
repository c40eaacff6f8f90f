#include "fem/assembly.hpp"

#include "fem/field_sampler.hpp"
#include "fem/sampled_basis.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

Quadrature assembly_rule(const Space& space) {
  // A curved cell's integrands are no polynomials, and low degrees have few points for them.
  const bool needs_margin = space.mesh().has_curved_cells() && space.degree() <= 2;
  return gauss_rule(space.element().cell(), space.degree() + (needs_margin ? 2 : 1));
}

CellMatrix::CellMatrix(const Space& space, Form form, Coefficient coefficient)
    : mesh_(space.mesh().local()),
      form_(form),
      coefficient_(std::move(coefficient)),
      rule_(assembly_rule(space)),
      table_(space.element().tabulate(rule_.points)),
      map_(mesh_, rule_.points),
      weighted_(rule_.size() * (form == Form::mass ? 1 : mesh_.dim()), space.element().size()),
      result_(space.element().size(), space.element().size()) {
  if (!coefficient_.constant_by_region) return;
  const int terms = form == Form::mass ? 1 : mesh_.dim();
  const auto factor = [&](int k) -> const Matrix& {
    return form == Form::mass ? table_.values : table_.derivatives[k];
  };
  const int size = result_.rows();
  reference_ = Matrix(terms * terms, size * size);
  for (int a = 0; a < terms; ++a) {
    Matrix left = factor(a);
    for (int q = 0; q < rule_.size(); ++q) {
      for (double& value : left.row(q)) value *= rule_.weights[q];
    }
    for (int b = 0; b < terms; ++b) {
      multiply(left, Op::transposed, factor(b), Op::plain,
               {&reference_(a * terms + b, 0), size, size, size});
    }
  }
}

const Matrix& CellMatrix::operator()(int cell) {
  map_.select(cell);
  map_.is_affine() && coefficient_.constant_by_region ? from_reference_matrices(cell)
                                                      : from_quadrature(cell);
  return result_;
}

void CellMatrix::from_reference_matrices(int cell) {
  const Point middle = mesh_.reference().centre();
  const MappedPoint centre = map_(middle);
  const double scale =
      coefficient_.at({cell, middle, centre.x}) * std::abs(centre.jacobian.determinant());
  std::array<double, 9> weights{scale};
  if (form_ == Form::stiffness) {
    const Frame dual = centre.jacobian.dual();
    const int dim = mesh_.dim();
    for (int term = 0; term < dim * dim; ++term) {
      weights[term] = scale * inner(dual.columns[term / dim], dual.columns[term % dim]);
    }
  }
  multiply(reference_, Op::transposed, std::span(weights).first(reference_.rows()),
           result_.values());
}

// The matrix is W'W, where W holds values or gradients times the root of each point's weight.
void CellMatrix::from_quadrature(int cell) {
  const std::vector<MappedPoint>& mapped = map_.map(cell);
  const int dim = mesh_.dim();
  weighted_.set_zero();
  for (int q = 0; q < rule_.size(); ++q) {
    const double root = std::sqrt(rule_.weights[q] * std::abs(mapped[q].jacobian.determinant()) *
                                  coefficient_.at({cell, rule_.points[q], mapped[q].x}));
    if (form_ == Form::mass) {
      add_scaled(root, table_.values.row(q), weighted_.row(q));
      continue;
    }
    const Frame dual = mapped[q].jacobian.dual();
    for (int i = 0; i < dim; ++i) {
      for (int k = 0; k < dim; ++k) {
        add_scaled(root * dual.columns[k][i], table_.derivatives[k].row(q),
                   weighted_.row(q * dim + i));
      }
    }
  }
  result_.set_zero();
  add_lower_gram(weighted_, result_);
  mirror_lower(result_);
}

void Assembler::add(int cell, ConstView matrix, std::span<double> entries) {
  const Pattern& pattern = space_.pattern();
  const std::span<const int> nodes = space_.cell_nodes(cell);
  for (int i = 0; i < matrix.rows; ++i) {
    int position = 0;
    for (const int column : pattern.row(nodes[i])) place_[column] = position++;
    double* row = &entries[pattern.row_start[nodes[i]]];
    for (int j = 0; j < matrix.cols; ++j) row[place_[nodes[j]]] += matrix(i, j);
  }
}

void add_products(const FieldSamples& samples, const Matrix& basis, Assembler& assembler,
                  std::span<double> entries) {
  Matrix weighted = basis;
  for (int q = 0; q < weighted.rows(); ++q) {
    const double root = std::sqrt(samples.weights[q] * samples.values[q]);
    for (double& value : weighted.row(q)) value *= root;
  }
  assembler.add(samples.cell(), gram(weighted), entries);
}

Vector assemble(const Space& space, Form form, const Coefficient& coefficient) {
  const bool follows_features = form == Form::mass && !coefficient.constant_by_region;
  const std::vector<CellOrFacet> rough = follows_features
                                             ? cells_with_features(space.mesh(), coefficient)
                                             : std::vector<CellOrFacet>();
  Vector entries;
  Assembler assembler(space);
  space.comm().together([&] {
    entries.resize(space.pattern().entries());
    CellMatrix matrix(space, form, coefficient);
    for (int cell = 0; cell < space.mesh().local().cell_count(); ++cell) {
      if (!std::ranges::binary_search(rough, cell, {}, &CellOrFacet::cell))
        assembler.add(cell, matrix(cell), entries);
    }
  });
  if (!follows_features || !space.comm().any(!rough.empty())) return entries;
  SampledBasis basis(space);
  sample_field(space, coefficient, rough, Integrand::product, [&](const FieldSamples& samples) {
    add_products(samples, basis.at(samples), assembler, entries);
  });
  return entries;
}

Matrix cell_energies(const Space& space, const Coefficient& coefficient, ConstView block) {
  const Mesh& mesh = space.mesh().local();
  const int dim = mesh.dim();
  const Quadrature rule = assembly_rule(space);
  const Tabulation table = space.element().tabulate(rule.points);
  TabulatedMap map(mesh, rule.points);
  Matrix energies(mesh.cell_count(), block.cols);
  Matrix nodal(space.element().size(), block.cols);
  std::array<Matrix, 3> slopes;
  slopes.fill(Matrix(rule.size(), block.cols));
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    space.gather(cell, block, nodal);
    for (int k = 0; k < dim; ++k) {
      multiply(table.derivatives[k], Op::plain, nodal, Op::plain, slopes[k]);
    }
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (int q = 0; q < rule.size(); ++q) {
      const double weight = rule.weights[q] * std::abs(mapped[q].jacobian.determinant()) *
                            coefficient.at({cell, rule.points[q], mapped[q].x});
      const Frame dual = mapped[q].jacobian.dual();
      for (int j = 0; j < block.cols; ++j) {
        const Point gradient = dual * Point{slopes[0](q, j), slopes[1](q, j), slopes[2](q, j)};
        energies(cell, j) += weight * inner(gradient, gradient);
      }
    }
  }
  return energies;
}

}  // namespace eigenbayes::detail
