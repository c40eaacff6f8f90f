#pragma once

#include "inference/atlas.hpp"
#include "inference/kernel.hpp"

// Moves that let a chain use a reference Gaussian for each of several modes.
//
// The state gains a label k, which says whose chart and Gaussian are in use. The joint density is
// the posterior times r_k(z), the responsibility of Gaussian k for z. These sum to 1, so z keeps
// its distribution however poor the Gaussians and their weights are. Each move leaves that density
// invariant, and a step is relabel(), a kernel's move with confirm(), and jump().
namespace eigenbayes::detail {

struct Place {
  Position position;  ///< in the atlas's target for `mode`
  int mode = 0;
  Vector responsibilities{1};  ///< as relabel() finds them and the other moves keep them

  /// The mode that the state lies in, which is nearly always the label.
  int home() const {
    return static_cast<int>(std::ranges::max_element(responsibilities) - responsibilities.begin());
  }
};

/// Draws the label anew, given z.
Task<Transition> relabel(Atlas& atlas, Place& place, Random& random);

/// Keeps or undoes a move from `before` by a kernel that is reversible for the posterior, with the
/// probability r_k(z) / r_k(z before). False if it was undone.
bool confirm(Atlas& atlas, Place& place, const Position& before, Random& random);

/// Proposes the point that lies in another mode's Gaussian as the state does in its own, or
/// opposite to that. With `levels`, modes are visited as if their weights were equal, which suits
/// warm-up alone.
Task<Transition> jump(Atlas& atlas, Place& place, bool levels, Random& random);

}  // namespace eigenbayes::detail
