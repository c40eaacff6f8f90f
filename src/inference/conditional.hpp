#pragma once

#include "core/log.hpp"
#include "inference/numbered_problem.hpp"
#include "inference/posterior.hpp"

namespace eigenbayes::detail {

/// The linear coordinates of a NumberedProblem, integrated out exactly for one value of the numbers
/// after another. The numbers are given by their standard normal coordinates.
class Conditional {
 public:
  virtual ~Conditional() = default;

  /// The data are in the table's order, and must outlive the calls that follow.
  virtual void set_data(const Vector& data) = 0;

  /// Says that the map has changed.
  virtual void forget() = 0;

  /// Whether it is exact only near the numbers that have been passed to cover().
  virtual bool needs_cover() const { return false; }
  /// True if that changed anything. Collective over the grid.
  virtual bool cover(std::span<const double> /*numbers*/, const ProcessGrid& /*grid*/,
                     Log& /*log*/) {
    return false;
  }

  /// Roughly, the operations in one evidence. Collective over the space group.
  virtual double cost() const = 0;
  /// log p(data | numbers), not finite if the model cannot be solved. Collective over the space
  /// group.
  virtual double log_evidence(std::span<const double> numbers) = 0;
  /// On every group, the posterior of the whole z for each row of numbers, or null where the model
  /// cannot be solved. Their own calls are collective over a space group. Collective over the grid.
  virtual std::vector<std::unique_ptr<Posterior>> posteriors(ConstView numbers, std::uint64_t seed,
                                                             const Comm& ensemble) = 0;
};

/// The seed of the draws at one row of numbers.
inline std::uint64_t node_seed(std::uint64_t seed, int node) {
  return node == 0 ? seed : Random(seed, Purpose::posterior_draw, node, importance_draw)();
}

}  // namespace eigenbayes::detail
