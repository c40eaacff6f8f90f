#pragma once

#include <filesystem>
#include <vector>

#include "core/comm.hpp"
#include "core/log.hpp"

namespace eigenbayes::detail {

/// What to do about an earlier run in the folder.
enum class Existing { refuse, overwrite, resume };

/// The folder of one run. It guards earlier results, the run's inputs and users' own files, and
/// keeps a second run out. Every member is collective, except path().
class ResultFolder {
 public:
  /// Only looks, so that a run can still be refused with nothing changed.
  ResultFolder(std::filesystem::path folder, Existing existing,
               const std::vector<std::filesystem::path>& inputs, Comm world);
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;
  ~ResultFolder();

  const std::filesystem::path& path() const { return path_; }
  Existing existing() const { return existing_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  /// Creates and locks the folder, and starts its log.
  void open(Log& log);
  /// Removes the earlier run's results, except those that this run has just written.
  void remove_results_except(const std::vector<std::string>& written) const;

 private:
  void inspect() const;

  std::filesystem::path path_;
  Existing existing_;
  Comm world_;
  int lock_ = -1;
};

/// Refuses to write `output` if it is one of the inputs.
void refuse_if_input(const std::filesystem::path& output,
                     const std::vector<std::filesystem::path>& inputs);

/// How the case.toml of a result folder begins.
constexpr std::string_view resolved_case_heading = "# The case as eigenbayes ran it";

}  // namespace eigenbayes::detail
