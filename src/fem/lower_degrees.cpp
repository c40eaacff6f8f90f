#include "fem/lower_degrees.hpp"

namespace eigenbayes::detail {
namespace {

/// Of a basis function that vanishes at a node.
constexpr double rounding = 1e-10;

SparseRows interpolation(const Space& coarse, const Space& fine) {
  std::vector<std::pair<int, int>> cell_and_place(fine.size());
  for (int cell = 0; cell < fine.mesh().local().cell_count(); ++cell) {
    for (int n = 0; const int node : fine.cell_nodes(cell)) cell_and_place[node] = {cell, n++};
  }
  const Matrix weights = coarse.element().values_at(fine.element().nodes());
  SparseRows rows;
  for (const auto& [cell, n] : cell_and_place) {
    for (int m = 0; m < weights.cols(); ++m) {
      if (std::abs(weights(n, m)) > rounding) rows.add(coarse.cell_nodes(cell)[m], weights(n, m));
    }
    rows.end_row();
  }
  return rows;
}

/// A point smoother weakens as the degree rises, most of all on tetrahedra, whose nodal basis then
/// grows ill-conditioned. These keep the count of iterations level.
int smoothing_steps(const Space& space) {
  const int degree = space.degree();
  const bool is_tetrahedral = space.mesh().local().shape == Shape::tetrahedron;
  return std::max(degree + 1, is_tetrahedral ? 2 * degree * degree / 5 : 0);
}

}  // namespace

std::vector<Coarsening> lower_degrees(const Space& space) {
  std::vector<Coarsening> coarsenings;
  for (const Space* fine = &space; fine->degree() > 1;) {
    const auto coarse = std::make_shared<const Space>(space.mesh(), (fine->degree() + 1) / 2);
    coarsenings.push_back(
        {{coarse, &coarse->layout()}, interpolation(*coarse, *fine), smoothing_steps(*fine)});
    fine = coarse.get();
  }
  return coarsenings;
}

}  // namespace eigenbayes::detail
