#pragma once

#include <numeric>
#include <vector>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// How the entries of a list are divided over some ranks. An entry that no rank has counts as zero.
struct Partition {
  Comm comm;
  std::vector<int> positions;  ///< of this rank's entries in the list
  int total = 0;               ///< the length of the list

  /// A list of which every rank has all.
  static Partition whole(int count) {
    Partition all{Comm(), std::vector<int>(count), count};
    std::iota(all.positions.begin(), all.positions.end(), 0);
    return all;
  }

  int size() const { return static_cast<int>(positions.size()); }

  /// The whole list on every rank, from each rank's entries. Collective.
  void gather(std::span<const double> mine, std::span<double> all) const {
    std::fill(all.begin(), all.end(), 0.0);
    for (int k = 0; k < size(); ++k) all[positions[k]] = mine[k];
    comm.sum_in_place(all);
  }
  Vector gather(std::span<const double> mine) const {
    Vector all(total);
    gather(mine, all);
    return all;
  }

  /// This rank's entries of the whole list.
  Vector select(std::span<const double> all) const {
    Vector mine(size());
    for (int k = 0; k < size(); ++k) mine[k] = all[positions[k]];
    return mine;
  }
};

}  // namespace eigenbayes::detail
