#pragma once

#include "problem/case_builder.hpp"
#include "results/summary.hpp"

namespace eigenbayes::detail {

struct Study {
  std::string key;  ///< empty if nothing is varied
  struct Value {
    std::string text;
    std::shared_ptr<const Case> setup;
    std::vector<std::string> functionals;  ///< their names
    bool draws_truths = false;
    bool has_fixed_steps = false;  ///< so that chains need not converge
  };
  std::vector<Value> values;
  int replicates = 1;
};

struct StudyResults {
  Summary summary;
  /// The table: a row for each value, under the heading `key`.
  std::string key;
  std::vector<std::string> values;
  Columns columns;
  std::string words;  ///< its main figures, a line for each value
  bool converged = true;
};

/// Solves each case for fresh noise again and again. Collective over the context's ranks.
StudyResults run_study(const Study& study, Context& context);

}  // namespace eigenbayes::detail
