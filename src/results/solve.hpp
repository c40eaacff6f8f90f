#pragma once

#include "problem/case_builder.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

// A run is a function from a case to results. All of these are collective over the context's ranks,
// and write only to its store, if it has one.

Results solve(const Case& setup, Context& context);
/// The same for a problem that is not a case, such as a user's own.
Results solve(ProblemBuilder& builder, Context& context);

/// The eigenpairs and some draws of the prior.
Results solve_prior(const Case& setup, Context& context);

struct Simulation {
  Sheet table;  ///< on the root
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
  bool samples() const { return options_.method == MethodKind::chains; }
  bool needs_every_group() const { return method_->needs_every_group(); }
  Results solve(const Vector& values, const Execution& execution);

 private:
  InferenceOptions options_;
  std::unique_ptr<const InverseProblem> problem_;
  std::unique_ptr<Method> method_;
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
