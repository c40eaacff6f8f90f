#pragma once

#include <linux/filter.h>

#include <filesystem>
#include <vector>

namespace eigenbayes::detail {

/// Limits that the kernel holds a process to. They are prepared in the parent and entered by the
/// child, and each is left out where the kernel lacks it.
class Sandbox {
 public:
  /// Files can be made, changed or removed under `writable` only (Landlock, from Linux 5.13). A
  /// `single_process` has no sockets, and ends with SIGSYS if it starts another (seccomp).
  Sandbox(const std::filesystem::path& writable, bool single_process);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  /// Confines the calling process for good, or returns false. It only makes system calls, so it is
  /// safe between vfork and exec.
  bool enter() const;

 private:
  int ruleset_ = -1;
  std::vector<sock_filter> filter_;
};

}  // namespace eigenbayes::detail
