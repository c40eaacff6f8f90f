#pragma once

#include <map>

#include "io/hdf5_file.hpp"
#include "io/result_folder.hpp"

namespace eigenbayes::detail {

/// The settings and inputs that saved state depends on, as text by key.
using Identity = std::map<std::string, std::string>;

/// The folder `checkpoint` of a run: whose state it holds, and when more is due. Its files are
/// never changed, only added, replaced whole or removed, so a kill at any moment leaves it usable.
/// Every member but the accessors is collective over the world.
class Checkpoint {
 public:
  /// Opens the result folder. With Existing::resume it refuses state of another identity, saying
  /// what changed; otherwise it clears the state, but for files whose names begin with a `kept`.
  Checkpoint(ResultFolder& folder, Identity identity, double seconds_between_saves, Comm world,
             Log& log, std::function<bool()> stop_requested,
             const std::vector<std::string>& kept = {});
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  ~Checkpoint() = default;

  /// The identity saved in a result folder; empty if there is none.
  static Identity saved_identity(const std::filesystem::path& result_folder, const Comm& world);

  std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
  double seconds_between_saves() const { return period_; }
  Log& log() const { return log_; }
  bool has(std::string_view name) const;
  /// The files whose names begin with `prefix`, in order.
  std::vector<std::string> list(std::string_view prefix) const;
  void remove(std::string_view prefix) const;
  /// Links or copies such files from another run's result folder.
  void adopt(const std::filesystem::path& result_folder, std::string_view prefix) const;

  /// Whether the period has passed, or a stop was asked for.
  bool is_due();
  /// Runs `write` after whatever it depends on has been saved.
  void save(const std::function<void()>& write);
  /// Says that all progress is on disk. Throws Interrupted if is_due() last found a stop asked for.
  void mark_saved();
  /// Throws Interrupted, saying how to continue.
  [[noreturn]] void stop() const;
  /// Sets something to be written once, before the next save.
  void set_prerequisite(std::function<void()> write) { prerequisite_ = std::move(write); }

 private:
  void require_same_identity(const ResultFolder& folder) const;

  std::filesystem::path folder_;
  Identity identity_;
  double period_;
  Comm world_;
  Log& log_;
  std::function<bool()> stop_requested_;
  Stopwatch since_save_;
  bool stopping_ = false;
  bool identity_saved_ = false;
  std::function<void()> prerequisite_;
};

}  // namespace eigenbayes::detail
