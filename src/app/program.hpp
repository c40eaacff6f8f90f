#pragma once

#include <string>
#include <vector>

namespace eigenbayes::detail {

/// Runs one command line, from starting MPI to ending it, and returns the exit status.
int run_command_line(const std::vector<std::string>& arguments);

}  // namespace eigenbayes::detail
