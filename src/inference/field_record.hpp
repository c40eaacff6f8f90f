#pragma once

#include <cstdint>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// The smallest power of two whose multiples up to `steps` number at most `most`. Steps that one
/// stride keeps are kept by all smaller ones, so a longer run only drops draws.
constexpr std::int64_t stride_for(std::int64_t steps, std::int64_t most) {
  std::int64_t stride = 1;
  while (steps / stride > most) stride *= 2;
  return stride;
}

/// Which of a chain's states enter the running moments, beyond the snapshots: at least half of
/// `states`, evenly spaced, and never more than `longest_stride` steps apart.
struct Averaging {
  std::int64_t states = 1;
  std::int64_t longest_stride = INT64_MAX;  ///< a power of two
};

/// One chain's running mean and variance of a field, and evenly spaced draws of its first entries.
/// Its size does not depend on the chain's length.
struct FieldRecord {
  FieldRecord(int size, int snapshot_size, int most_snapshots, Averaging spacing = {})
      : averaging(spacing), mean(size), squares(size), snapshots(most_snapshots, snapshot_size) {}

  bool wants(std::int64_t step) const {
    const std::int64_t states = std::max<std::int64_t>(averaging.states, snapshots.rows());
    return step % std::min(stride_for(step, states), averaging.longest_stride) == 0;
  }
  /// `step` counts from 1, and must be wanted.
  void add(std::int64_t step, std::span<const double> field);

  Averaging averaging;
  double weight = 0;  ///< the last step added
  Vector mean;
  Vector squares;  ///< the weighted sum of squared deviations
  Matrix snapshots;
};

struct FieldMoments {
  Vector mean;
  Vector sd;
  Matrix snapshots;  ///< a row for each draw, on the root
};

/// Pools all chains, keeping at most `draws` snapshots. Collective.
FieldMoments pool_fields(const std::vector<const FieldRecord*>& mine, int size, int snapshot_size,
                         int draws, const Comm& ensemble);

}  // namespace eigenbayes::detail
