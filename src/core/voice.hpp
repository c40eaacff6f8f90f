#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace eigenbayes::detail {

/// Writes a run's lines to the standard output. One call into a library may take minutes, so a
/// thread of its own breaks each silence by saying what is going on.
class Voice {
 public:
  using Listener = std::function<void(std::string_view line)>;
  /// A `listener` takes the place of the standard output, and is never called by both threads at
  /// once. A terminal hears from it twice as often as `longest_silence`.
  explicit Voice(Listener listener = {},
                 std::chrono::milliseconds longest_silence = std::chrono::seconds(5));
  Voice(const Voice&) = delete;
  Voice& operator=(const Voice&) = delete;
  ~Voice();

  bool is_terminal() const { return is_terminal_; }
  void say(std::string_view line);
  /// Shows a line that the next one replaces. It is for a terminal.
  void show(std::string_view line);
  /// Names the stage that has begun, or goes on.
  void set_stage(std::string name);

 private:
  using Clock = std::chrono::steady_clock;
  void write(std::string_view line, bool stays_open);
  void break_silences(std::chrono::milliseconds longest);

  const Listener listener_;
  const bool is_terminal_;
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;  ///< guards what follows
  Clock::time_point last_heard_ = start_;
  std::string stage_;
  bool is_line_open_ = false;
  bool is_ending_ = false;
  std::condition_variable ending_;
  std::thread watcher_;
};

}  // namespace eigenbayes::detail
