#pragma once

#include "physics/readout.hpp"

namespace eigenbayes::detail {

/// A readout on one space, sorted by time.
struct Sampling {
  /// `of` must outlive it. Collective.
  Sampling(const Space& space, const Readout& of, bool starts_steady);

  const Readout& readout;
  SparseRows forms;
  Vector of_one;                 ///< each form's value for the constant 1
  Vector times;                  ///< the distinct ones of all ranks, ascending
  std::vector<int> experiments;  ///< likewise
  struct Reading {
    int row, form, time;
  };
  std::vector<Reading> readings;
  /// Those that read the initial state itself, unless that is steady. They come first.
  int initial_count = 0;

  /// Whether a form feels what drives this experiment, or all of them.
  bool feels(int form, int experiment) const {
    return experiment == every_experiment || readout.experiments[form] == experiment;
  }
  /// A load on the nodes for each column of `weights`: the sum over all ranks of their forms times
  /// those weights. Collective.
  Matrix loads(const Layout& layout, ConstView weights) const;
  std::span<const Reading> at_time(int time) const {
    return std::span(readings).subspan(first_at_[time], first_at_[time + 1] - first_at_[time]);
  }
  std::span<const Reading> at_zero() const { return std::span(readings).first(initial_count); }

 private:
  std::vector<int> first_at_;
};

}  // namespace eigenbayes::detail
