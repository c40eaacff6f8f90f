#include "spectral/eigenproblem.hpp"

#include "fem/assembly.hpp"

namespace eigenbayes::detail {

Eigenproblem::Eigenproblem(const Space& on, const SystemFamily& systems)
    : Eigenproblem(on, systems, assemble(on, Form::stiffness, Coefficient::constant(1)),
                   assemble(on, Form::mass, Coefficient::constant(1)),
                   std::pow(on.mesh().bounds().diameter(), -2)) {}

Eigenproblem::Eigenproblem(const Space& on, const SystemFamily& systems, Vector k, Vector m,
                           double small)
    : space(on),
      family(systems),
      stiffness(std::move(k)),
      mass(std::move(m)),
      weyl{on.mesh().dim(), on.mesh().measure()},
      unit(small) {}

}  // namespace eigenbayes::detail
