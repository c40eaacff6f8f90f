#pragma once

#include "inference/hierarchy.hpp"
#include "inference/posterior.hpp"

namespace eigenbayes::detail {

/// States that are too rare for chains to meet, each with an estimate of the probability that it
/// stands for. One can still hold most of a quantity's variance, as where the readings stop
/// responding to a conductivity once it is large. No fit to the draws' tail can see that.
class FarStates {
 public:
  void add_mode(Vector z, double weight);

  /// Moves each of the first `coordinates` of each draw far into either tail of its prior. For a
  /// shift T, the mean of f(T z) p(T z) / p(z) over the posterior p is that of f, so the ratios of
  /// the densities serve as probabilities. Most often they are far too small. Collective.
  /// The model gets at most `at_once` points in a call.
  void add_shifts(Potential& potential, const std::vector<PlainState>& draws, int coordinates,
                  int at_once, const ProcessGrid& grid, Log& log);

  /// Marks the entries whose variance one of the states shows to be far larger than the draws'.
  /// Collective over the space group.
  void mark(const Quantity& quantity, Marginals& marginals) const;

 private:
  struct State {
    Vector z;
    double probability;
    /// Whether it only hints at a tail, which may well be heavy enough to spoil the mean too.
    bool is_in_tail;
  };
  std::vector<State> states_;
};

}  // namespace eigenbayes::detail
