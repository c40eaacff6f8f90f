#pragma once

#include "problem/inverse_problem.hpp"
#include "problem/resources.hpp"

namespace eigenbayes::detail {

struct Case;

/// What a case is read for.
enum class Command { run, check, basis, simulate, study, place };

/// The sizes of a run before it starts.
struct RunPlan {
  std::string model;
  Workload work;
  Allocation allocation;
  int observations;
  bool can_adapt;
};

/// Turns a case into a problem. For `basis` that has only its unknowns, and for `simulate` only its
/// model and synthetic data. For `place` it has no likelihood, and of the outputs only the numbers.
class CaseBuilder : public ProblemBuilder {
 public:
  virtual RunPlan plan() const = 0;
};

/// Reads the case's files, checks its memory, lays out the ranks, and builds a first mesh on which
/// every point and field proves valid. `setup` and `context` must outlive the builder. Collective.
std::unique_ptr<CaseBuilder> make_builder(const Case& setup, Command command, Context& context);

/// Equal for two cases only if a mesh that was adapted for one is a good start for the other.
/// Nothing if that cannot be told.
std::optional<std::string> adaptation_key(const Case& setup);

}  // namespace eigenbayes::detail
