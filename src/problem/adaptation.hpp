#pragma once

#include "fem/error_estimate.hpp"
#include "problem/discretisation.hpp"
#include "problem/domain.hpp"

namespace eigenbayes::detail {

/// A discretisation to try next. A mesh that the program may refine is whole on the world's root.
/// Of any other, each rank has its run of cells.
struct Candidate {
  Mesh mesh;
  MeshPlan plan;
  std::optional<UncutMesh> uncut;
};

/// Raises the degree where the error is spread over the domain, and refines the mesh where it is
/// concentrated, as at corners and in layers. Returns nothing if the user left no choice.
/// Collective.
std::optional<Candidate> improve(const Domain& domain, const Discretisation& present,
                                 const MeshPlan& plan, const ErrorEstimate& error);

}  // namespace eigenbayes::detail
