#include "mesh/lagrange.hpp"

#include <map>
#include <memory>
#include <numeric>

#include "linalg/dense.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

/// Isaac (2020): a node is the weighted mean of the matching nodes on the simplex's facets.
Vector recursive_node(const std::vector<int>& index, const std::vector<Vector>& lobatto) {
  if (index.size() == 1) return {1};
  const int degree = std::accumulate(index.begin(), index.end(), 0);
  Vector node(index.size());
  double total = 0;
  for (int i = 0; i < std::ssize(index); ++i) {
    std::vector<int> on_facet = index;
    on_facet.erase(on_facet.begin() + i);
    Vector projection = recursive_node(on_facet, lobatto);
    projection.insert(projection.begin() + i, 0);
    const double weight = lobatto[degree][degree - index[i]];
    add_scaled(weight, projection, node);
    total += weight;
  }
  for (double& coordinate : node) coordinate /= total;
  return node;
}

/// One-dimensional factors of the basis functions, and their slopes.
struct Factors {
  std::array<double, highest_element_degree + 1> value;
  std::array<double, highest_element_degree + 1> slope;
};

/// Silvester's polynomials: factor m vanishes at 0, 1/p, ..., (m - 1)/p and is 1 at m/p.
void simplex_factors(double barycentric, int degree, Factors& f) {
  f.value[0] = 1;
  f.slope[0] = 0;
  for (int m = 1; m <= degree; ++m) {
    const double inverse = 1.0 / m;
    const double term = (degree * barycentric - (m - 1)) * inverse;
    f.slope[m] = f.slope[m - 1] * term + f.value[m - 1] * degree * inverse;
    f.value[m] = f.value[m - 1] * term;
  }
}

void line_factors(double x, const Vector& nodes, Factors& f) {
  for (std::size_t m = 0; m < nodes.size(); ++m) {
    double value = 1;
    double slope = 0;
    double scale = 1;
    for (std::size_t other = 0; other < nodes.size(); ++other) {
      if (other == m) continue;
      slope = slope * (x - nodes[other]) + value;
      value *= x - nodes[other];
      scale *= nodes[m] - nodes[other];
    }
    f.value[m] = value / scale;
    f.slope[m] = slope / scale;
  }
}

}  // namespace

const Lagrange& Lagrange::cached(Shape shape, int degree, bool equispaced) {
  static std::map<std::tuple<Shape, int, bool>, std::unique_ptr<const Lagrange>> cache;
  auto& basis = cache[{shape, degree, equispaced}];
  if (!basis) basis.reset(new Lagrange(shape, degree, equispaced));
  return *basis;
}

const Lagrange& Lagrange::equispaced(Shape shape, int degree) {
  return cached(shape, degree, true);
}

const Lagrange& Lagrange::lobatto(Shape shape, int degree) {
  return cached(shape, degree, degree <= 2);
}

Lagrange::Lagrange(Shape shape, int degree, bool equispaced)
    : cell_(ReferenceCell::of(shape)), degree_(degree), lattice_(cell_.lattice(degree)) {
  std::vector<Vector> lobatto;
  for (int p = 0; p <= degree; ++p) {
    line_.push_back(static_cast<double>(p) / degree);
    if (!equispaced) lobatto.push_back(lobatto_points(p));
  }
  if (!equispaced) line_ = lobatto.back();
  for (const LatticeIndex& index : lattice_) {
    Point node{line_[index[0]], line_[index[1]], line_[index[2]]};
    if (cell_.is_simplex && !equispaced) {
      const std::array<int, 8> weights = cell_.vertex_weights(index, degree);
      const Vector barycentric =
          recursive_node({weights.begin(), weights.begin() + cell_.dim + 1}, lobatto);
      std::copy(barycentric.begin() + 1, barycentric.end(), node.begin());
    }
    nodes_.push_back(node);
  }
  if (cell_.is_simplex && !equispaced) change_of_basis_ = inverse(values_at(nodes_));
}

void Lagrange::evaluate_products(const Point& xi, std::span<double> values,
                                 std::span<Point> gradients) const {
  std::array<Factors, 4> f;  // NOLINT(*-member-init): filled as far as it is read.
  for (int k = 0; k < 4; ++k) {
    f[k].value[0] = 1;
    f[k].slope[0] = 0;
    if (k >= cell_.dim) continue;
    cell_.is_simplex ? simplex_factors(xi[k], degree_, f[k]) : line_factors(xi[k], line_, f[k]);
  }
  if (cell_.is_simplex) simplex_factors(1 - xi[0] - xi[1] - xi[2], degree_, f[3]);
  for (int n = 0; n < size(); ++n) {
    const auto [i, j, k] = lattice_[n];
    const int rest = cell_.is_simplex ? degree_ - i - j - k : 0;
    const double a = f[0].value[i];
    const double b = f[1].value[j];
    const double c = f[2].value[k];
    const double d = f[3].value[rest];
    values[n] = a * b * c * d;
    if (gradients.empty()) continue;
    const double common = a * b * c * f[3].slope[rest];
    gradients[n] = {f[0].slope[i] * b * c * d - common, a * f[1].slope[j] * c * d - common,
                    a * b * f[2].slope[k] * d - common};
  }
}

Matrix Lagrange::values_at(std::span<const Point> points) const {
  Matrix values(static_cast<int>(points.size()), size());
  for (int q = 0; q < values.rows(); ++q) evaluate_products(points[q], values.row(q), {});
  return change_of_basis_.rows() == 0 ? values : product(values, change_of_basis_);
}

Tabulation Lagrange::tabulate(std::span<const Point> points) const {
  const auto count = static_cast<int>(points.size());
  Tabulation table{Matrix(count, size()), {}};
  for (int k = 0; k < cell_.dim; ++k) table.derivatives[k] = Matrix(count, size());
  std::vector<Point> gradients(size());
  for (int q = 0; q < count; ++q) {
    evaluate_products(points[q], table.values.row(q), gradients);
    for (int k = 0; k < cell_.dim; ++k) {
      for (int n = 0; n < size(); ++n) table.derivatives[k](q, n) = gradients[n][k];
    }
  }
  if (change_of_basis_.rows() == 0) return table;
  table.values = product(table.values, change_of_basis_);
  for (int k = 0; k < cell_.dim; ++k) {
    table.derivatives[k] = product(table.derivatives[k], change_of_basis_);
  }
  return table;
}

}  // namespace eigenbayes::detail
