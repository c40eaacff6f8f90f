#pragma once

#include <filesystem>

#include "core/log.hpp"

namespace eigenbayes::detail {

/// Runs the Python program that draws report.html, which is installed beside this one.
void write_report(const std::filesystem::path& folder, Log& log);

}  // namespace eigenbayes::detail
