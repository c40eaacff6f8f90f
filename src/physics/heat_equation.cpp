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
      datum(boundary.datum()),
      lift(boundary.values_on({BoundaryKind::dirichlet}, datum.value_or(0))),
      forcing(boundary.flux_load(datum.value_or(0))),
      is_forced(!boundary.is_homogeneous() || !options.source.is_zero()) {
  Vector transfer(stiffness.size());
  boundary.add_transfer(transfer);
  losses = family.multiply(transfer, Vector(on.size(), 1.0));
  add_scaled(1, transfer, stiffness);
  if (!is_forced) return;
  add_scaled(1, load_vector(on, bind(options.source, on.mesh().local())), forcing);
  add_scaled(-1, family.multiply(stiffness, lift), forcing);
}

HeatEquation::Start HeatEquation::start(const Coefficient& field) const {
  const Mesh& mesh = space.mesh().local();
  Interval range{infinity, -infinity};
  for (const double value :
       values_at(space.mesh(), field, sites_in_every_cell(mesh, {mesh.reference().centre()})))
    range = join(range, Interval::at(value));
  range = {space.comm().min(range.lower), space.comm().max(range.upper)};

  Start result{.datum = datum.value_or(std::clamp(0.0, range.lower, range.upper))};
  double amplitude = (range - Interval::at(result.datum)).magnitude();
  for (const double value : lift) amplitude = std::max(amplitude, std::abs(value));
  result.amplitude = space.comm().max(amplitude);
  result.load = load_vector(space, capacity * (field - Coefficient::constant(result.datum)));
  add_scaled(-1, family.multiply(mass, lift), result.load);
  return result;
}

}  // namespace eigenbayes::detail
