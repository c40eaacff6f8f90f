#pragma once

#include <array>
#include <csignal>
#include <functional>

namespace eigenbayes::detail {

/// While it lives, SIGTERM, SIGINT and SIGUSR1 ask for a stop and do not end the process. A second
/// SIGINT has its former effect. Guards may be nested.
class StopSignal {
 public:
  /// Without `catches`, signals are left alone. `asked`, if given, may ask for a stop as well.
  explicit StopSignal(bool catches = true, std::function<bool()> asked = {});
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  /// Whether this rank has been asked to stop.
  static bool received();
  /// The signal that asked, or 0.
  static int number();
  /// Lets a signal that has come have its usual effect, for work that saves nothing.
  void hand_back();

 private:
  std::array<struct sigaction, 3> previous_{};
  std::function<bool()> asked_before_;
  bool active_;
};

}  // namespace eigenbayes::detail
