#pragma once

#include "app/command_line.hpp"
#include "core/log.hpp"

namespace eigenbayes::detail {

/// Runs one of the commands that take a case, and returns the exit status. Collective.
int run_case_command(const Request& request, const Comm& world, Log& log);

}  // namespace eigenbayes::detail
