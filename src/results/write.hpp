#pragma once

#include "problem/case_builder.hpp"
#include "results/results.hpp"
#include "results/study.hpp"

namespace eigenbayes::detail {

/// The files that a command will write, so that one in their way is found before the long work.
Names planned_files(const Case& setup, Command command);
/// The same for chains on a user's own problem.
Names planned_files_without_a_case();

// Each replaces the results in the context's store, and brings the summary's cost up to date.
// `case_text`, unless it is empty, becomes case.toml. Collective.

void write_results(Results& results, const std::string& case_text, Context& context);
void write_study(StudyResults& results, const std::string& case_text, Context& context);

}  // namespace eigenbayes::detail
