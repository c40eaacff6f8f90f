#pragma once

#include <string_view>

#include "fem/formula.hpp"

namespace eigenbayes::detail {

/// Reads the language of docs/case.md, or refuses the text in the name of `origin`. `names` are the
/// variables in the order of their numbers.
Formula parse_formula(std::string_view text, std::span<const std::string> names,
                      const std::string& origin);

/// Whether this is read as one name, which is not that of a constant or a function.
bool can_name_variable(std::string_view name);

}  // namespace eigenbayes::detail
