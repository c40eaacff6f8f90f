#pragma once

#include "results/results.hpp"
#include "results/study.hpp"

namespace eigenbayes::detail {

// Each writes the context's result folder, with summary.json last, and brings the summary's cost up
// to date. `case_text`, unless it is empty, becomes case.toml. Collective.

void write_results(Results& results, const std::string& case_text, Context& context);
void write_study(StudyResults& results, const std::string& case_text, Context& context);

}  // namespace eigenbayes::detail
