#pragma once

#include <filesystem>

namespace eigenbayes::detail {

/// An exclusive lock on a file, which is created if it is absent. The system drops the lock however
/// the process ends, so it is never stale.
class FileLock {
 public:
  enum class Wait { no, yes };
  enum class State { held, taken_by_another, not_supported };

  /// Refuses a file that cannot be written.
  FileLock(const std::filesystem::path& file, Wait wait);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  State state() const { return state_; }

 private:
  int descriptor_ = -1;
  State state_ = State::held;
};

}  // namespace eigenbayes::detail
