#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "fem/formula.hpp"

// Takes formulas apart, where their form allows.
namespace eigenbayes::detail {

using FormulaPair = std::pair<Formula, Formula>;

/// Pairs (a, b) whose products sum to the formula, where a uses none of the variables that `chosen`
/// marks and b uses no others.
std::optional<std::vector<FormulaPair>> separate_formula(const Formula& formula,
                                                         const std::vector<bool>& chosen);

/// (a, b), which do not use the variable, with formula = a + b variable.
std::optional<FormulaPair> linear_parts(const Formula& formula, int variable);

/// Formulas at whose changes of sign this one may jump. A strip such as abs(x) < 1 gives one for
/// each side, so that the ends of a line tell whether it crosses.
std::vector<Formula> jump_levels_of(const Formula& formula);
/// Formulas whose zeros slice this one's exponential peaks and sigmoids into gentle parts.
std::vector<Formula> peak_levels_of(const Formula& formula);

}  // namespace eigenbayes::detail
