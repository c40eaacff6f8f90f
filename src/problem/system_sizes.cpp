#include "problem/system_sizes.hpp"

#include <cmath>

namespace eigenbayes::detail {

double element_nodes(const MeshPlan& mesh) {
  return static_cast<double>(ReferenceCell::of(mesh.shape).lattice(mesh.degree).size());
}

// The mean length of a row is approximate on simplices.
double matrix_entries(const MeshPlan& mesh) {
  const double degree = mesh.degree;
  return mesh.nodes() * (mesh.shape == Shape::triangle ? 0.5 * degree * degree + 3 * degree + 3.5
                         : mesh.shape == Shape::tetrahedron ? 0.17 * std::pow(degree + 3.5, 3)
                                                            : std::pow(degree + 2, mesh.dim()));
}

// The fill of nested dissection, with constants measured on compact domains.
double factor_entries(const MeshPlan& mesh) {
  const double nodes = mesh.nodes();
  const double fill = mesh.dim() == 1   ? 6
                      : mesh.dim() == 2 ? 3.2 * std::log2(nodes)
                                        : 13 * std::cbrt(nodes);
  return 10 * nodes + std::max(nodes * fill, matrix_entries(mesh) / 2);
}

double separator_nodes(const MeshPlan& mesh) {
  return std::pow(mesh.nodes(), 1 - 1.0 / mesh.dim());
}

// Nested dissection takes of the order of N^2, N^1.5 and N operations; the factors are rough.
double factorisation_flops(const MeshPlan& mesh) {
  const double nodes = mesh.nodes();
  return mesh.dim() == 3   ? 20 * nodes * nodes
         : mesh.dim() == 2 ? 30 * std::pow(nodes, 1.5)
                           : 300 * nodes;
}

MeshPlan at_next_degree(MeshPlan mesh) {
  ++mesh.degree;
  return mesh;
}

bool finer_solve_is_cheap(const MeshPlan& mesh) {
  const MeshPlan finer = at_next_degree(mesh);
  // The first bounds the factorisation, and the second the assembly and the solves.
  constexpr double cheap_flops = 2e9;
  constexpr double cheap_nodes = 1e5;
  return factorisation_flops(finer) < cheap_flops && finer.nodes() < cheap_nodes;
}

}  // namespace eigenbayes::detail
