#pragma once

#include "core/comm.hpp"
#include "core/log.hpp"
#include "inference/target.hpp"
#include "inference/task.hpp"

namespace eigenbayes::detail {

/// Short pCN chains from dispersed starts, which look for modes without a gradient and at a cost
/// that does not grow with the dimension. All calls are collective over the grid, and their results
/// do not depend on the number of groups.
class Scouts {
 public:
  Scouts(Potential& potential, std::uint64_t seed, const ProcessGrid& grid, Log& log);

  /// The places of the scouts of least potential, the best first, that have a barrier of Phi
  /// between any two. A convex potential gives one, and a curved valley several.
  const std::vector<Vector>& separated() const { return separated_; }
  /// Whether two of them stay apart at a like potential, on a closer look that follows valleys.
  bool disagree();

 private:
  Task<bool> roam(Position& position, int steps, int stream, bool is_bold);
  Position walk(Vector start, int steps);
  double barrier(const Position& a, const Position& b);
  bool stay_apart(Position a, Position b);

  Target target_;
  std::uint64_t seed_;
  const ProcessGrid& grid_;
  Log& log_;
  std::vector<Vector> separated_;
  int walks_ = 0;
};

}  // namespace eigenbayes::detail
