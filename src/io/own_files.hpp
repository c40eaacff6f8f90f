#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace eigenbayes::detail {

// Tells this program's files by their contents. That serves the files that change while a run goes
// on, and folders without a Record.

/// Paths relative to some folder.
using Names = std::vector<std::string>;

constexpr std::string_view summary_file = "summary.json";
constexpr std::string_view checkpoint_folder = "checkpoint";
constexpr std::string_view identity_file = "identity.h5";
constexpr std::string_view chain_state_file = "chains.h5";

/// How the case.toml of a result folder begins.
constexpr std::string_view resolved_case_heading = "# The case as eigenbayes ran it";

/// The files in a checkpoint's folder that have the names of saved state, in order.
Names state_files_in(const std::filesystem::path& checkpoint);
/// The same for a result folder's checkpoint, as paths from that result folder.
Names state_in(const std::filesystem::path& folder);
/// Whether it has such a name, and the header that Hdf5Writer gives a file. Damage further on
/// leaves it this program's.
bool is_saved_state(const std::filesystem::path& file);

bool is_run_log(const std::filesystem::path& file);
bool is_resolved_case(const std::filesystem::path& file);

/// The results and the report in a folder without a record, as release 0.1.0 left them. There are
/// none unless the folder has a run's summary or checkpoint, since users copy such files elsewhere.
Names recognise_results(const std::filesystem::path& folder);
Names recognise_report(const std::filesystem::path& folder);

}  // namespace eigenbayes::detail
