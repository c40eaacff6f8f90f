#pragma once

#include "core/log.hpp"
#include "io/store.hpp"

namespace eigenbayes::detail {

/// Where a case is solved. It holds no options.
struct Context {
  Comm world;
  Log& log;
  Store* store = nullptr;  ///< null if nothing is saved
  /// Whether this rank has been asked to stop. The work then ends in Interrupted on all of them.
  std::function<bool()> stop_requested = [] { return false; };
  /// Whether a drawing may run commands and write files. No case can grant that to itself.
  bool trusts_drawing = false;

  /// Null if nothing is saved.
  Checkpoint* checkpoint() const { return store == nullptr ? nullptr : &store->checkpoint(); }
};

}  // namespace eigenbayes::detail
