#pragma once

#include "core/log.hpp"
#include "io/result_folder.hpp"

namespace eigenbayes::detail {

std::vector<std::string> starter_names();

/// Writes the commented case.toml of `eigenbayes init`, and any tables that it names. `model` is
/// one of starter_names().
void write_starter_case(const std::string& model, const std::filesystem::path& folder,
                        Existing existing, Log& log);

}  // namespace eigenbayes::detail
