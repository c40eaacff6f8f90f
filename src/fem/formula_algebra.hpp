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

}  // namespace eigenbayes::detail
