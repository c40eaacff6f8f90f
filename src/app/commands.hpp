#pragma once

#include "app/command_line.hpp"
#include "eigenbayes/plan.hpp"
#include "results/solve.hpp"
#include "results/write.hpp"

namespace eigenbayes::detail {

/// What a command leaves in memory. Members that are empty do not apply.
struct Outcome {
  std::shared_ptr<const Case> setup;
  Results results;
  std::unique_ptr<Inversion> inversion;
  CaseFiles case_files;
  Sheet simulated;  ///< on the root
  Plan plan;
};

/// Runs one of the commands that take a case, and returns the exit status. `take` is given the
/// outcome while its folder is still locked. Collective.
int run_case_command(
    const Request& request, const Comm& world, Log& log,
    const std::function<void(Outcome&)>& take = [](Outcome& /*outcome*/) {});

}  // namespace eigenbayes::detail
