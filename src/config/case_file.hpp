#pragma once

#include <filesystem>

#include "problem/case_builder.hpp"

namespace eigenbayes::detail {

/// A case as it is given.
struct CaseSource {
  std::filesystem::path file;          ///< names it in messages, and its paths are relative to this
  std::optional<std::string> text;     ///< in place of the file's
  std::vector<std::string> overrides;  ///< each KEY=VALUE
  std::string overrides_origin = "--set";
  std::map<std::string, TableSource> tables;  ///< which it may name in place of files
};

/// A case with what the file adds to it.
struct CaseFile {
  std::shared_ptr<const Case> setup;
  /// The files that it reads, itself included.
  std::vector<std::filesystem::path> inputs;
  /// Its tables in memory, by the names of the files that the resolved case reads in their place.
  std::map<std::string, TableSource> tables;
  /// The case as TOML with every default filled in, given those that the run had to work out.
  std::function<std::string(const std::map<std::string, std::int64_t>& chosen)> resolved_text;
  bool has_fixed_steps = false;  ///< so that chains need not converge
};

/// Reads a case, applies the KEY=VALUE overrides, and checks that it has what the command needs.
/// Collective: the root reads the file, and every rank gets the same case or the same InputError.
CaseFile read_case(CaseSource source, Command command, const Comm& world);

/// The same for a source that has its text. It does not communicate.
CaseFile parse_case(const CaseSource& source, Command command);

}  // namespace eigenbayes::detail
