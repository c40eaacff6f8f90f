#pragma once

#include "api/guest.hpp"
#include "config/case_file.hpp"
#include "results/solve.hpp"

namespace eigenbayes::detail {

/// A problem that is kept for further questions, with the case that it refers to.
struct KeptProblem {
  std::shared_ptr<const Case> setup;
  std::unique_ptr<Inversion> inversion;
  Vector first_values;  ///< for which the mesh and the time-stepping were chosen
};

/// What stands behind a public Result.
struct Findings {
  Findings() = default;
  Findings(const Findings&) = delete;
  Findings& operator=(const Findings&) = delete;
  ~Findings() { Guest::release(std::move(kept)); }

  Results results;  ///< whole, on every rank
  std::shared_ptr<KeptProblem> kept;
  Vector values;  ///< the readings that these results are for; none for a basis
  /// The case and its tables, by the names of their files. An update has none.
  std::map<std::string, std::string> case_files;
  bool lacks_maps = false;  ///< which one rank alone can leave until they are asked for
};

}  // namespace eigenbayes::detail
