#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// A solver for A = D + R, where D is a diffusion matrix, which takes constants to zero, and
/// `remainder` is R times a vector of ones.
///
/// On a connected piece without a fixed node, R alone decides the solution's constant part. If R is
/// small, as after a long time step between insulated walls, the rounding of D's entries drowns it.
/// This solver ties such a piece down at one node, and gets the constant from the balance
/// 1'R x = 1'b, in which D has no part. It is the family's own solver if no piece floats.
/// `family` must outlive it. Collective.
std::unique_ptr<Solver> make_floating_solver(const SystemFamily& family, Vector remainder);

/// Whether some connected piece has no node that any rank marks as `fixed`. Collective.
bool has_floating_piece(const Layout& layout, const Pattern& pattern,
                        const std::vector<bool>& fixed);
inline bool has_floating_piece(const SystemFamily& family) {
  return has_floating_piece(family.layout(), family.pattern(), family.fixed());
}

}  // namespace eigenbayes::detail
