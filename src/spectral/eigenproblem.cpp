#include "spectral/eigenproblem.hpp"

#include "fem/assembly.hpp"

namespace eigenbayes::detail {

Eigenproblem::Eigenproblem(const Space& on, const SystemFamily& systems)
    : space(on),
      family(systems),
      stiffness(assemble(on, Form::stiffness, Coefficient::constant(1))),
      mass(assemble(on, Form::mass, Coefficient::constant(1))),
      weyl{on.mesh().dim(), on.mesh().measure()},
      unit(std::pow(on.mesh().bounds().diameter(), -2)) {}

}  // namespace eigenbayes::detail
