#pragma once

#include "problem/case_builder.hpp"
#include "results/results.hpp"

namespace eigenbayes::detail {

/// The files that a command will write, so that one in their way is found before the long work.
Names planned_files(const Case& setup, Command command);
/// The same for chains on a user's own problem.
Names planned_files_without_a_case();

/// By the names of their files, less ".csv".
std::map<std::string, Sheet> tables_of(const Results& results);
void write_chains(const std::filesystem::path& file, const Results::Chains& chains);

/// The contents of the case and its tables, by the names of their files.
using CaseFiles = std::map<std::string, std::string>;

/// Replaces the results in the context's store, and brings the summary's cost up to date.
/// Collective.
void write_results(Results& results, const CaseFiles& case_files, Context& context);
/// Makes a folder of results that this rank has whole.
void save_results(const Results& results, const CaseFiles& case_files,
                  const std::filesystem::path& folder, Existing existing);

}  // namespace eigenbayes::detail
