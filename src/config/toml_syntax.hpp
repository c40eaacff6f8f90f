#pragma once

#include <toml++/toml.h>

#include <filesystem>

namespace eigenbayes::detail {

/// Refuses text that is not TOML, with the line and its likely cause.
toml::table parse_toml(std::string_view text, const std::filesystem::path& file);

}  // namespace eigenbayes::detail
