#pragma once

#include <array>
#include <csignal>

namespace eigenbayes::detail {

/// While it lives, SIGTERM, SIGINT and SIGUSR1 ask for a stop and do not end the process. A second
/// SIGINT does. Guards may be nested.
class StopSignal {
 public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  /// Whether this rank has had such a signal.
  static bool received();
  /// Lets a signal that has come have its usual effect, for work that saves nothing.
  void hand_back();

 private:
  std::array<struct sigaction, 3> previous_{};
  bool active_ = true;
};

}  // namespace eigenbayes::detail
