#pragma once

#include <map>

#include "core/log.hpp"
#include "io/hdf5_file.hpp"

namespace eigenbayes::detail {

/// The settings and inputs that saved state depends on, as text by key.
using Identity = std::map<std::string, std::string>;

/// The folder `checkpoint` of a run: whose state it holds, and when more is due. Its files are
/// never changed, only added, replaced whole or removed, so a kill at any moment leaves it usable.
/// Every member but the accessors is collective over the world.
class Checkpoint {
 public:
  struct Place {
    /// The result folder or draft whose `checkpoint` has state of this identity, or none.
    std::filesystem::path folder;
    /// If not empty, that state must stay as it is, and the first change goes to a copy in here.
    std::filesystem::path copy;
    /// Whether a stop must leave the identity, even with nothing else to save.
    bool marks_a_stop = false;
    std::string how_to_continue;
  };
  Checkpoint(const Place& place, Identity identity, double seconds_between_saves, Comm world,
             Log& log, std::function<bool()> stop_requested);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  ~Checkpoint() = default;

  /// The identity saved in a result folder; empty if there is none.
  static Identity saved_identity(const std::filesystem::path& result_folder, const Comm& world);

  /// A file's place can change with a save, so ask for that of a new file inside the save.
  std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
  double seconds_between_saves() const { return period_; }
  Log& log() const { return log_; }
  bool has(std::string_view name) const;
  /// The files whose names begin with `prefix`, in order.
  std::vector<std::string> list(std::string_view prefix) const;
  void remove(std::string_view prefix);
  /// Links or copies such files from another run's result folder.
  void adopt(const std::filesystem::path& result_folder, std::string_view prefix);

  /// Whether the period has passed, or a stop was asked for.
  bool is_due();
  /// Runs `write` after whatever it depends on has been saved.
  void save(const std::function<void()>& write);
  /// Says that all progress is on disk. Throws Interrupted if is_due() last found a stop asked for.
  void mark_saved();
  /// Throws Interrupted, saying how to continue.
  [[noreturn]] void stop();
  /// Sets something to be written once, before the next save.
  void set_prerequisite(std::function<void()> write) { prerequisite_ = std::move(write); }

 private:
  void prepare_change();
  void save_identity();

  Place place_;
  std::filesystem::path folder_;
  Identity identity_;
  double period_;
  Comm world_;
  Log& log_;
  std::function<bool()> stop_requested_;
  Stopwatch since_save_;
  bool stopping_ = false;
  bool identity_saved_;
  std::function<void()> prerequisite_;
};

}  // namespace eigenbayes::detail
