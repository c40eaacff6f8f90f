#pragma once

#include <toml++/toml.h>

#include <string>

namespace eigenbayes::detail {

/// Applies one --set KEY=VALUE. The value is TOML if it reads as that, and otherwise a string. In
/// a list of tables, a part of the key picks one by its name or its number from 1.
void apply_override(toml::table& root, const std::string& assignment,
                    const std::string& origin = "--set");

}  // namespace eigenbayes::detail
