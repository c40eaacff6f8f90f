#pragma once

#include <optional>

#include "core/comm.hpp"
#include "core/log.hpp"
#include "io/draft.hpp"
#include "io/record.hpp"

namespace eigenbayes::detail {

/// What to do about an earlier run in the folder.
enum class Existing { refuse, overwrite, resume };

constexpr Existing existing_for(bool overwrites, bool resumes) {
  return resumes ? Existing::resume : overwrites ? Existing::overwrite : Existing::refuse;
}

/// The folder of one run. It guards earlier results, the run's inputs and users' own files, and
/// keeps a second run out. Every member is collective, except the accessors.
class ResultFolder {
 public:
  struct Options {
    std::filesystem::path folder;
    Existing existing = Existing::refuse;
    std::vector<std::filesystem::path> inputs;  ///< which must not be replaced
    Names planned;                              ///< the results that the run will write
  };
  /// Only looks, so that a run can still be refused with nothing changed. If an earlier run was
  /// killed while it put its results in place, that is completed first.
  ResultFolder(Options options, Comm world);

  const std::filesystem::path& path() const { return options_.folder; }
  Existing existing() const { return options_.existing; }
  /// Whether an earlier run left results, and whether it left those or a checkpoint.
  bool has_results() const { return contents_.results; }
  bool has_run() const { return contents_.results || contents_.state; }

  /// Creates and locks the folder.
  void lock(Log& log);
  /// Records what is there, and starts the folder's log.
  void begin(Log& log) const;
  /// Has `write` put new results in the draft, and replaces the old ones only if it succeeds.
  void publish(const Draft& draft,
               const std::function<void(const std::filesystem::path&)>& write) const;

 private:
  void inspect();
  void require_shared() const;

  Options options_;
  Comm world_;
  struct Contents {
    bool results = false;
    bool state = false;
  } contents_;
  std::optional<FileLock> lock_;
  std::optional<FileLock> log_lock_;
};

/// Refuses a name that something other than a folder has.
void require_folder(const std::filesystem::path& path);

}  // namespace eigenbayes::detail
