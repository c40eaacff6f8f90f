#include "fem/directed_forms.hpp"

#include "fem/assembly.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The basis functions at the assembly's points of one cell at a time.
class CellBasis {
 public:
  explicit CellBasis(const Space& space)
      : dim_(space.mesh().dim()),
        rule_(assembly_rule(space)),
        table_(space.element().tabulate(rule_.points)),
        map_(space.mesh().local(), rule_.points) {}

  const Quadrature& rule() const { return rule_; }
  const Matrix& values() const { return table_.values; }

  struct At {
    Site site;
    double weight;
    Frame dual;
  };
  const std::vector<At>& select(int cell) {
    points_.clear();
    for (int q = 0; const auto& [x, jacobian] : map_.map(cell)) {
      points_.push_back({{cell, rule_.points[q], x},
                         rule_.weights[q] * std::abs(jacobian.determinant()),
                         jacobian.dual()});
      ++q;
    }
    return points_;
  }

  /// Sets row q to the derivatives at that point, times the length of `direction`.
  void differentiate(int q, const Point& direction, Matrix& rows) const {
    const Point reference = points_[q].dual.transposed_times(direction);
    std::ranges::fill(rows.row(q), 0.0);
    for (int k = 0; k < dim_; ++k)
      add_scaled(reference[k], table_.derivatives[k].row(q), rows.row(q));
  }

 private:
  int dim_;
  Quadrature rule_;
  Tabulation table_;
  TabulatedMap map_;
  std::vector<At> points_;
};

/// Takes values at a rule's points to what they have beyond the polynomials of this degree.
Matrix beyond_degree(Shape shape, int degree, const Quadrature& rule) {
  Matrix result = Matrix::identity(rule.size());
  if (degree < 0) return result;
  Matrix basis(rule.size(), 1);
  std::ranges::fill(basis.values(), 1.0);
  if (degree > 0) basis = Lagrange::lobatto(shape, degree).values_at(rule.points);
  Matrix weighted = basis;
  scale_rows(weighted, rule.weights);
  multiply(product(basis, inverse(product(basis, weighted, Op::transposed))), Op::plain, weighted,
           Op::transposed, result, -1, 1);
  return result;
}

/// The share by which the conductivity along the flow is raised for a gradient's highest degree.
///
/// On a line, elements of degree p cut the continued fraction of exp(2 peclet) after p levels, and
/// so oscillate once `peclet`, the half cell's, is large. The added share restores the rest of that
/// fraction, a ratio of Bessel functions, by Amos's bound. It is upwinding for p = 1, and fades
/// like peclet^2 as the mesh is refined.
double added_share(double peclet, int degree) {
  return peclet * peclet / (std::hypot(peclet, degree) + degree) / (2 * degree - 1);
}

}  // namespace

Vector assemble_tensor_entry(const Space& space, int row, int column,
                             const Coefficient& coefficient) {
  Vector entries(space.pattern().entries());
  space.comm().together([&] {
    CellBasis basis(space);
    Assembler assembler(space);
    Matrix left(basis.rule().size(), space.element().size());
    Matrix right = left;
    Matrix matrix(left.cols(), left.cols());
    const Frame axes;
    for (int cell = 0; cell < space.mesh().local().cell_count(); ++cell) {
      for (int q = 0; const CellBasis::At& at : basis.select(cell)) {
        basis.differentiate(q, axes.columns[row], left);
        basis.differentiate(q++, at.weight * coefficient.at(at.site) * axes.columns[column], right);
      }
      multiply(left, Op::transposed, right, Op::plain, matrix);
      if (row != column) add_scaled(1, transposed(matrix).values(), matrix.values());
      mirror_lower(matrix);
      assembler.add(cell, matrix, entries);
    }
  });
  return entries;
}

Advection assemble_advection(const Space& space, const Flow& flow) {
  Advection result{Vector(space.pattern().entries())};
  space.comm().together([&] {
    CellBasis basis(space);
    Assembler assembler(space);
    const Matrix highest =
        beyond_degree(space.mesh().local().shape, space.degree() - 2, basis.rule());
    Matrix slopes(basis.rule().size(), space.element().size());
    Vector masses(slopes.rows());
    Vector roots(slopes.rows());
    for (int cell = 0; cell < space.mesh().local().cell_count(); ++cell) {
      for (int q = 0; const auto& [site, weight, dual] : basis.select(cell)) {
        Point velocity{};
        for (std::size_t k = 0; k < flow.velocity.size(); ++k)
          velocity[k] = flow.velocity[k].at(site);
        const double capacity = flow.capacity.at(site);
        // The resistivity along the flow times the speed's square, and the cells crossed in unit
        // time.
        const double resistance = inner(velocity, flow.conductivity(site).solve(velocity));
        const double crossings = norm(dual.transposed_times(velocity));
        result.drift = std::max(result.drift, capacity * resistance);
        basis.differentiate(q, velocity, slopes);
        masses[q] = weight * capacity;
        roots[q++] =
            resistance > 0
                ? std::sqrt(weight / resistance *
                            added_share(capacity * resistance / crossings / 2, space.degree()))
                : 0;
      }
      Matrix rough = product(highest, slopes);
      scale_rows(rough, roots);
      Matrix matrix = gram(rough);
      scale_rows(slopes, masses);
      multiply(basis.values(), Op::transposed, slopes, Op::plain, matrix, 1, 1);
      assembler.add(cell, matrix, result.entries);
    }
  });
  result.drift = space.comm().max(result.drift);
  return result;
}

}  // namespace eigenbayes::detail
