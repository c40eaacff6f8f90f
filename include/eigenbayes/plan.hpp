#pragma once

#include <string>
#include <vector>

namespace eigenbayes {

/// What a run of a valid case would do.
struct Plan {
  std::string unknown;  ///< this and the next, in words
  std::string method;
  double cells = 0;
  int degree = 0;
  bool may_refine = false;  ///< whether a run may go on from that mesh to a finer one
  int modes = 0;
  int observations = 0;
  int probes = 0;
  int ranks = 1;
  int ranks_per_solve = 1;
  std::string solver;
  double memory_mb = 0;  ///< of a rank, at its peak
  double available_mb = 0;
  double seconds = 0;
  std::vector<std::string> warnings;
};

}  // namespace eigenbayes
