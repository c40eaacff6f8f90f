#pragma once

#include <filesystem>
#include <vector>

namespace eigenbayes::detail {

/// A hidden result folder inside another, whose files replace those of the outer one when all of
/// them are complete. Only one rank calls its members.
class Draft {
 public:
  /// Each has its own place, so that a run of one kind does not cost a stopped run of the other its
  /// progress.
  enum class Kind { continuation, replacement };

  Draft(std::filesystem::path folder, Kind kind);

  const std::filesystem::path& path() const { return path_; }
  void discard() const;
  /// Leaves only its checkpoint.
  void discard_results() const;

  /// Replaces the folder's results and report, and its checkpoint if the draft has one. `inputs`
  /// stay. Up to one rename a failure changes nothing, and from then on finish_publishing() can
  /// complete the work.
  void publish(const std::vector<std::filesystem::path>& inputs) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path path_;
};

/// Completes a Draft::publish() that was cut short in this folder, if there is one.
void finish_publishing(const std::filesystem::path& folder);

}  // namespace eigenbayes::detail
