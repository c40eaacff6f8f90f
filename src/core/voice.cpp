#include "core/voice.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "core/log.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

}  // namespace

// mpirun gives its ranks a terminal even when its own output goes to a file.
Voice::Voice(Listener listener, std::chrono::milliseconds longest_silence)
    : listener_(std::move(listener)),
      is_terminal_(!listener_ && isatty(STDOUT_FILENO) != 0 &&
                   std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) {
  // The thread inherits this mask, which leaves every signal to the thread that computes.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  watcher_ = std::thread(&Voice::break_silences, this, longest_silence / (is_terminal_ ? 2 : 1));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Voice::~Voice() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
    if (is_line_open_) write("", true);
  }
  ending_.notify_one();
  watcher_.join();
}

void Voice::write(std::string_view line, bool stays_open) {
  last_heard_ = Clock::now();
  if (listener_) return listener_(line);
  put_text(stdout, fmt::format("{}{}{}", std::exchange(is_line_open_, stays_open) ? erase_line : "",
                               line, stays_open ? "" : "\n"));
}

void Voice::say(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  write(line, false);
}

void Voice::show(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  write(line, true);
}

void Voice::set_stage(std::string name) {
  std::ranges::replace(name, '_', ' ');
  const std::scoped_lock lock(mutex_);
  stage_ = std::move(name);
}

void Voice::break_silences(std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  while (!ending_.wait_until(lock, last_heard_ + longest, [&] { return is_ending_; })) {
    if (Clock::now() < last_heard_ + longest) continue;
    const std::chrono::duration<double> so_far = Clock::now() - start_;
    try {
      write(fmt::format("{}{}working, {} into the run", stage_, stage_.empty() ? "" : ": ",
                        format_duration(so_far.count())),
            is_terminal_);
    } catch (...) {
      return;  // A listener that fails will do so again where the run can report it.
    }
  }
}

}  // namespace eigenbayes::detail
