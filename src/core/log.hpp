#pragma once

#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace eigenbayes::detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

class Voice;

/// What a run tells its user: progress, notes, warnings and the cost of each stage. Every rank
/// keeps one; only the root's is given a voice. Only a stopping point communicates.
class Log {
 public:
  explicit Log(bool speaks = false);

  /// Also appends everything, from the start of the run, to a file.
  void copy_to(const std::filesystem::path& file);

  void say(std::string_view line);
  /// Shows how far a long stage is: in place on a terminal, else as a plain line now and then.
  void progress(std::string_view line);
  /// Gets those plain lines, whether or not the log speaks.
  void set_progress_listener(std::function<void(std::string_view)> listener) {
    progress_listener_ = std::move(listener);
  }
  /// Records a warning for the summary, once.
  void warn(const std::string& text);
  void clear_warnings() { warnings_.clear(); }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Marks a place where all ranks pass and where the run may end on request, with nothing to save.
  void stopping_point() const {
    if (stopping_point_) stopping_point_();
  }
  void set_stopping_point(std::function<void()> check) { stopping_point_ = std::move(check); }

  static constexpr std::array stage_names{"mesh",           "eigenbasis", "prior",
                                          "error_estimate", "forward",    "posterior",
                                          "sampling",       "checkpoint", "output"};
  /// Is told the name of each stage that begins or goes on, and an empty one between stages.
  void set_stage_listener(std::function<void(const std::string&)> listener) {
    stage_listener_ = std::move(listener);
  }

  struct Cost {
    double seconds = 0;
    double peak_memory_mb = 0;  ///< this rank's peak by the end of the stage
  };

  /// Charges the time until its destruction to a stage, less that of stages begun inside it.
  class Stage {
   public:
    Stage(Log& log, std::string name);
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    ~Stage();

   private:
    Log& log_;
    std::string outer_;
  };

  const std::map<std::string, Cost>& stages() const { return stages_; }
  double seconds() const { return clock_.seconds(); }

 private:
  void switch_stage(std::string name);
  void record(std::string_view line);

  std::function<void()> stopping_point_;
  std::function<void(std::string_view)> progress_listener_;
  std::function<void(const std::string&)> stage_listener_;
  std::shared_ptr<Voice> voice_;  ///< null unless it speaks
  Stopwatch clock_;
  double last_shown_ = 0;
  double last_recorded_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, nullptr};
  std::string backlog_;
  std::vector<std::string> warnings_;
  std::map<std::string, Cost> stages_;
  std::string stage_;
  double stage_start_ = 0;
};

/// Writes and flushes. A closed pipe or a full disk must not end a run over a progress line.
void put_text(std::FILE* stream, std::string_view text);

/// "42 s", "3.5 min" or "1.2 h".
std::string format_duration(double seconds);

}  // namespace eigenbayes::detail
