#pragma once

#include <optional>
#include <string>
#include <vector>

namespace eigenbayes::detail {

struct ProgramResult {
  int status;          ///< the exit status, or 128 plus the signal that ended it
  std::string output;  ///< standard output and error
};

/// Runs a program from the PATH without a shell. Returns nothing if it cannot be started.
std::optional<ProgramResult> run_program(std::vector<std::string> command);

}  // namespace eigenbayes::detail
