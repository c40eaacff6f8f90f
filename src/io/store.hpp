#pragma once

#include <optional>

#include "io/checkpoint.hpp"
#include "io/result_folder.hpp"

namespace eigenbayes::detail {

/// Where a run keeps its state: a result folder, its checkpoint, and an earlier run to take from.
/// All members are collective over the world, except the accessors.
class Store {
 public:
  struct Options {
    std::filesystem::path folder;
    Existing existing = Existing::refuse;
    std::vector<std::filesystem::path> inputs;   ///< which must not be replaced
    std::optional<std::filesystem::path> reuse;  ///< a result folder whose basis and G may serve
  };
  /// Only looks, so that a run can still be refused with nothing changed.
  Store(const Options& options, Comm world);

  /// The identity of the run that is being resumed; empty if there is none.
  Identity resumed_identity() const;
  /// Locks the folder, and takes over whatever state suits this identity.
  void open(const Identity& identity, double seconds_between_saves, Log& log,
            std::function<bool()> stop_requested);

  const ResultFolder& folder() const { return folder_; }
  /// These need an open store.
  Checkpoint& checkpoint() { return checkpoint_.value(); }
  /// Whether the checkpoint held this very case already.
  bool is_resumed() const { return resumed_; }

 private:
  std::optional<std::filesystem::path> reuse_;
  Comm world_;
  ResultFolder folder_;
  std::optional<Checkpoint> checkpoint_;
  bool resumed_ = false;
};

}  // namespace eigenbayes::detail
