#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// The symbolic work of a direct solver, which serves every matrix of one family.
///
/// Each rank eliminates the nodes that it alone has, by a PanelFactor. What is left on the shared
/// ones is dense. The ranks are halved again and again, and a shared node is eliminated in the
/// Front of the smallest such range that has all its cells. So a right-hand side stays where it is,
/// and only the separators' values travel.
struct DirectStructure;

/// Collective.
std::shared_ptr<const DirectStructure> analyse(const SystemFamily& family, double expected_solves);
std::shared_ptr<const PanelStructure> panels_of(const DirectStructure& structure);
std::unique_ptr<Solver> make_direct_solver(std::shared_ptr<const DirectStructure> structure);
/// For any matrix of the family's `pattern`, which must outlive it.
std::unique_ptr<Solver> make_lu_solver(std::shared_ptr<const DirectStructure> structure,
                                       const Pattern& pattern);

}  // namespace eigenbayes::detail
