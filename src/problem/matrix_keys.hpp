#pragma once

#include "io/column_files.hpp"
#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

/// The terms on which a stored G serves a model whose first unknown is a series. `settings` is the
/// case as text, which only files of format 1 need. Nothing if the physics has no key.
std::optional<ColumnTerms> matrix_terms(const ForwardModel& model, const BoundaryOptions& boundary,
                                        const Identity& settings);

}  // namespace eigenbayes::detail
