#pragma once

#include "problem/domain.hpp"

namespace eigenbayes::detail {

// The sizes of the matrices and factors of a discretisation that is not yet built.

double element_nodes(const MeshPlan& mesh);
double matrix_entries(const MeshPlan& mesh);
double factor_entries(const MeshPlan& mesh);
/// The nodes on a cut through the middle of a compact domain.
double separator_nodes(const MeshPlan& mesh);
/// Operations in one sparse factorisation.
double factorisation_flops(const MeshPlan& mesh);

MeshPlan at_next_degree(MeshPlan mesh);
/// Whether solving at the next degree costs little.
bool finer_solve_is_cheap(const MeshPlan& mesh);

}  // namespace eigenbayes::detail
