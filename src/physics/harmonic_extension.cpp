#include "physics/harmonic_extension.hpp"

#include "core/error.hpp"
#include "fem/assembly.hpp"
#include "inference/link.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

Coefficient harmonic_extension(const Space& space, const Boundary& boundary, SolverKind kind,
                               Link link) {
  const auto given = {BoundaryKind::dirichlet, BoundaryKind::robin};
  const std::vector<bool> fixed = boundary.nodes_on(given);
  Vector values = boundary.values_on(given);
  double lowest = infinity;
  double highest = -infinity;
  for (int node = 0; node < space.size(); ++node) {
    if (!fixed[node]) continue;
    lowest = std::min(lowest, values[node]);
    highest = std::max(highest, values[node]);
  }
  lowest = space.comm().min(lowest);
  highest = space.comm().max(highest);
  if (lowest > highest || (link != Link::identity && highest <= 0)) return Coefficient::constant(0);
  constexpr double rounding = 1e-14;
  if (highest - lowest <= rounding * std::abs(highest))
    return Coefficient::constant(invert_link(link, highest));

  // A trace of mass gives an insulated, separate part of the mesh the middle value.
  constexpr double mass_weight = 1e-9;  // times 1 / diameter^2, far below any other eigenvalue
  const double middle = (lowest + highest) / 2;
  const Vector matrix = combine(assemble(space, Form::stiffness, Coefficient::constant(1)),
                                mass_weight * std::pow(space.mesh().bounds().diameter(), -2),
                                assemble(space, Form::mass, Coefficient::constant(1)));
  for (int node = 0; node < space.size(); ++node) values[node] -= fixed[node] ? middle : 0;
  const SystemFamily family(space.layout(), space.pattern(), fixed, kind, 1);
  const std::unique_ptr<Solver> solver = family.make_solver();
  if (!solver->factorise(matrix)) fail("cannot extend the boundary's values. Give prior.mean.");
  Vector inside = family.multiply(matrix, values);
  solver->solve(as_writable_column(inside));
  for (int node = 0; node < space.size(); ++node) values[node] += middle - inside[node];
  Coefficient harmonic = space.as_coefficient(values);
  if (link == Link::identity) return harmonic;
  // A positive link has no finite latent value at zero.
  constexpr double widest_ratio = 100;
  return {[=](const Site& site) {
    return invert_link(link, std::max(harmonic.at(site), highest / widest_ratio));
  }};
}

}  // namespace eigenbayes::detail
