#pragma once

#include <optional>

#include "mesh/geo_lexer.hpp"

namespace eigenbayes::detail {

/// Where a command begins that does nothing but write a file or make a folder, as `Save` does.
std::optional<int> find_output(const GeoStatement& statement);

/// Refuses a statement that could run a program, or change a file other than by such a command,
/// whether or not it is reached.
void refuse_side_effects(const GeoStatement& statement, const std::string& source);

/// `place` is a file and a line, and `deed` reads as in "SystemCall runs a command".
[[noreturn]] void refuse_side_effect(const std::string& place, std::string_view deed);

}  // namespace eigenbayes::detail
