#pragma once

#include <optional>
#include <string>
#include <vector>

namespace eigenbayes::detail {

class Sandbox;

struct ProgramOptions {
  std::vector<std::string> environment;  ///< NAME=VALUE to set, or NAME to unset
  const Sandbox* sandbox = nullptr;
  /// Lays out its memory alike in every run, for a program whose results depend on addresses.
  bool is_repeatable = false;
};

struct ProgramResult {
  int status;          ///< the exit status, or 128 plus the signal that ended it
  std::string output;  ///< standard output and error
};

/// Runs a program from the PATH without a shell. Returns nothing if it cannot be started. The
/// program is killed if a StopSignal is received, or if this process ends.
std::optional<ProgramResult> run_program(std::vector<std::string> command,
                                         const ProgramOptions& options = {});

}  // namespace eigenbayes::detail
