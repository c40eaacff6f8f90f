#include "physics/heat_equation.hpp"

#include "fem/assembly.hpp"
#include "fem/integration.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

HeatEquation::HeatEquation(const Space& on, const SystemFamily& systems, const Boundary& boundary,
                           const HeatOptions& options)
    : space(on),
      family(systems),
      conductivity(bind(options.conductivity, on.mesh().local(), Sign::positive)),
      capacity(bind(options.capacity, on.mesh().local(), Sign::positive)),
      mass(assemble(on, Form::mass, capacity)),
      stiffness(assemble(on, Form::stiffness, conductivity)),
      lift(boundary.values_on({BoundaryKind::dirichlet})),
      forcing(boundary.flux_load()),
      is_forced(!boundary.is_homogeneous() || !options.source.is_zero()) {
  boundary.add_transfer(stiffness);
  if (!is_forced) return;
  add_scaled(1, load_vector(on, bind(options.source, on.mesh().local())), forcing);
  add_scaled(-1, family.multiply(stiffness, lift), forcing);
}

Vector HeatEquation::initial_load(const Coefficient& field) const {
  Vector load = load_vector(space, capacity * field);
  add_scaled(-1, family.multiply(mass, lift), load);
  return load;
}

}  // namespace eigenbayes::detail
