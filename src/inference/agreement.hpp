#pragma once

#include "core/comm.hpp"

namespace eigenbayes::detail {

/// The first rank's value, on every rank of the team. Ranks on different processors round
/// differently, so whatever decides a branch around a collective call must come from one of them.
template <class T>
T agreed(const Comm& team, T value) {
  team.broadcast(value);
  return value;
}

}  // namespace eigenbayes::detail
