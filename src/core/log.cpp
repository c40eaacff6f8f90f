#include "core/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/memory.hpp"
#include "core/voice.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double seconds_between_redraws = 0.2;
// Lines thin out as the run goes on: their spacing is a twentieth of the time so far, within these
// limits.
constexpr double spacings_per_run = 20;
constexpr double least_seconds_between_lines = 2;
constexpr double most_seconds_between_lines = 4;

}  // namespace

void put_text(std::FILE* stream, std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stream);
  (void)std::fflush(stream);
}

Log::Log(bool speaks) : voice_(speaks ? std::make_shared<Voice>() : nullptr) {}

void Log::copy_to(const std::filesystem::path& file) {
  file_ = {std::fopen(file.c_str(), "ae"), [](std::FILE* open) { return std::fclose(open); }};
  if (file_) put_text(file_.get(), std::exchange(backlog_, {}));
}

void Log::record(std::string_view line) {
  backlog_ += fmt::format("[{:8.2f} s] {}\n", seconds(), line);
  if (file_) put_text(file_.get(), std::exchange(backlog_, {}));
}

void Log::say(std::string_view line) {
  record(line);
  if (voice_) voice_->say(line);
}

void Log::progress(std::string_view line) {
  const double now = seconds();
  const bool is_in_place = voice_ && voice_->is_terminal();
  if (now - last_recorded_ >=
      std::clamp(now / spacings_per_run, least_seconds_between_lines, most_seconds_between_lines)) {
    last_recorded_ = now;
    is_in_place ? record(line) : say(line);
    if (progress_listener_) progress_listener_(line);
  }
  if (is_in_place && now - last_shown_ >= seconds_between_redraws) {
    last_shown_ = now;
    voice_->show(line);
  }
}

void Log::warn(const std::string& text) {
  if (std::find(warnings_.begin(), warnings_.end(), text) == warnings_.end()) {
    warnings_.push_back(text);
  }
}

void Log::switch_stage(std::string name) {
  const double now = seconds();
  if (!stage_.empty()) {
    Cost& cost = stages_[stage_];
    cost.seconds += now - stage_start_;
    cost.peak_memory_mb = peak_memory_bytes() / 1e6;
  }
  stage_ = std::move(name);
  stage_start_ = now;
  if (voice_) voice_->set_stage(stage_);
  if (stage_listener_) stage_listener_(stage_);
}

Log::Stage::Stage(Log& log, std::string name) : log_(log), outer_(log.stage_) {
  log.switch_stage(std::move(name));
}

Log::Stage::~Stage() { log_.switch_stage(std::move(outer_)); }

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.1f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace eigenbayes::detail
