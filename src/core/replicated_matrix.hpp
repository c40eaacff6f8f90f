#pragma once

#include <optional>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A matrix of fewer entries is not worth sharing.
constexpr double least_shared_entries = 1e5;

/// A matrix that all the `holders` need whole, and never change. Those on one node share its
/// memory, if they can see each other's processes.
///
/// `fill` is called on every rank, so it may communicate. It is given the matrix where this rank
/// is the one to write it. Collective.
Matrix replicated_matrix(int rows, int cols, const Comm& holders,
                         const std::function<void(std::optional<View>)>& fill);

}  // namespace eigenbayes::detail
