#pragma once

#include <vector>

#include "fem/formula.hpp"

// Finds where a formula changes abruptly, as the zeros of other formulas, which are its levels.
namespace eigenbayes::detail {

/// Formulas at whose changes of sign this one may jump. A strip such as abs(x) < 1 gives one for
/// each side, so that the ends of a line tell whether it crosses.
std::vector<Formula> jump_levels_of(const Formula& formula);
/// Formulas whose zeros slice this one's exponential peaks and sigmoids into gentle parts.
std::vector<Formula> peak_levels_of(const Formula& formula);

}  // namespace eigenbayes::detail
