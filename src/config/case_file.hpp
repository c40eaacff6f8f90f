#pragma once

#include <filesystem>

#include "problem/case_builder.hpp"

namespace eigenbayes::detail {

/// A case with what the file adds to it.
struct CaseFile {
  std::shared_ptr<const Case> setup;
  /// The files that it reads, itself included.
  std::vector<std::filesystem::path> inputs;
  /// The case as TOML with every default filled in, given those that the run had to work out.
  std::function<std::string(const std::map<std::string, std::int64_t>& chosen)> resolved_text;
  bool has_fixed_steps = false;  ///< so that chains need not converge
};

/// Reads a case, applies the KEY=VALUE overrides, and checks that it has what the command needs.
/// Collective: the root reads the file, and every rank gets the same case or the same InputError.
CaseFile read_case(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                   Command command, const Comm& world);

/// The same for the text of a case, whose paths are relative to `file`. It does not communicate.
CaseFile parse_case(const std::string& text, const std::filesystem::path& file,
                    const std::vector<std::string>& overrides, Command command);

}  // namespace eigenbayes::detail
