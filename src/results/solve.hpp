#pragma once

#include "problem/case_builder.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

// A run is a function from a case to results. All of these are collective over the context's ranks,
// and write only to its store, if it has one.

Results solve(const Case& setup, Context& context);

class Inversion;
/// Results, with the problem that they come from. That refers to its case, but not to the context.
struct Solution {
  Results results;
  std::unique_ptr<Inversion> inversion;
};
/// The same for any problem, such as a user's own.
Solution solve(ProblemBuilder& builder, Context& context);

/// The eigenpairs and some draws of the prior.
Solution solve_prior(const Case& setup, Context& context);

Names simulated_files(const Case& setup);

struct Simulation {
  std::vector<Sheet> tables;  ///< on the root, as simulated_files() names them
  Sheet all;                  ///< likewise: the one table, or else all rows with their experiments
  int readings = 0;
};

/// Noisy readings of the truth, in a table that the case reads back.
Simulation simulate(const Case& setup, Context& context);

/// A problem with its method, ready for any number of data sets.
class Inversion {
 public:
  /// The context's store must be open.
  Inversion(ProblemBuilder& builder, Context& context);

  const InverseProblem& problem() const { return *problem_; }
  const InferenceOptions& options() const { return options_; }
  bool samples() const { return options_.method == MethodKind::chains; }
  bool needs_every_group() const { return method_->needs_every_group(); }
  /// Those of the problem itself, whatever the data are.
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// On the problem's whole grid, with no file.
  Execution in_memory(Log& log) const;

  void infer(const Vector& values, const Execution& execution);
  /// These two are of the last data set.
  const Vector& values() const { return values_; }
  const Posterior& posterior() const { return *posterior_; }
  /// Infers, and collects the results.
  Results solve(const Vector& values, const Execution& execution, bool with_maps = true);

 private:
  InferenceOptions options_;
  std::unique_ptr<const InverseProblem> problem_;
  std::unique_ptr<Method> method_;  ///< null for a prior alone
  std::vector<std::string> warnings_;
  Vector values_;
  std::unique_ptr<Posterior> posterior_;
};

/// While it lives, the log's stopping points answer the context's requests to stop. It opens the
/// store, if there is one, for a problem of this identity.
class Session {
 public:
  Session(Context& context, const std::function<Identity()>& identity, double checkpoint_seconds);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { log_.set_stopping_point({}); }

 private:
  Log& log_;
};

}  // namespace eigenbayes::detail
