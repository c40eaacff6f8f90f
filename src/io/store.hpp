#pragma once

#include <optional>

#include "io/checkpoint.hpp"
#include "io/result_folder.hpp"

namespace eigenbayes::detail {

/// Where a run keeps its state: a result folder, its checkpoint, and an earlier run to take from.
/// A run that would change earlier results or replace their checkpoint works in a Draft until it is
/// published. All members are collective over the world, except the accessors.
class Store {
 public:
  struct Options {
    ResultFolder::Options results;
    std::optional<std::filesystem::path> reuse;  ///< a result folder whose basis and G may serve
    bool offers_reuse =
        false;  ///< whether the caller has --reuse, so that a refusal may suggest it
  };
  /// Only looks, so that a run can still be refused with nothing changed.
  Store(const Options& options, Comm world);

  /// The identity of the latest run that could be resumed; empty if there is none.
  Identity resumed_identity() const;
  /// Locks the folder, and takes over whatever state suits this identity. With Existing::resume it
  /// refuses state of another identity, saying what changed.
  void open(const Identity& identity, double seconds_between_saves, Log& log,
            std::function<bool()> stop_requested);

  /// These need an open store.
  Checkpoint& checkpoint() { return checkpoint_.value(); }
  /// Whether the checkpoint held this very case already.
  bool is_resumed() const { return resumed_; }
  /// Replaces the folder's results by the files that `write` puts in the folder that it is given.
  /// That ends the checkpoint's use.
  void publish(const std::function<void(const std::filesystem::path&)>& write);

 private:
  std::vector<std::filesystem::path> resumable() const;
  std::optional<std::filesystem::path> find_resumed(const Identity& identity) const;
  Checkpoint::Place choose_place(const std::optional<std::filesystem::path>& resumed);

  std::optional<std::filesystem::path> reuse_;
  bool offers_reuse_;
  Comm world_;
  ResultFolder folder_;
  Draft continuation_;
  Draft replacement_;
  std::optional<Checkpoint> checkpoint_;
  bool resumed_ = false;
  bool replaces_ = false;
};

}  // namespace eigenbayes::detail
