#pragma once

#include "fem/error_estimate.hpp"
#include "problem/discretisation.hpp"
#include "problem/domain.hpp"

namespace eigenbayes::detail {

/// A discretisation to try next. The mesh is on the world's root.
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
