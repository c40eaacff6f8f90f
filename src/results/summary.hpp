#pragma once

#include "problem/inverse_problem.hpp"

namespace eigenbayes::detail {

struct PlacementReport {
  std::string goal;
  int sensors = 0;
  int existing = 0;
  int candidates = 0;
  double sd_before = 0;
  double sd = 0;
};

/// What summary.json holds. Members that are empty do not apply, and are left out.
struct Summary {
  std::string command;
  ProblemReport problem;
  PosteriorReport posterior;

  std::optional<double> level;
  std::optional<double> misfit;
  std::optional<bool> has_residual_pattern;
  std::vector<Estimate> functionals, numbers;
  std::vector<FunctionalOptions> questions;  ///< what a case asked of each functional
  std::optional<FieldError> error;
  std::optional<PlacementReport> placement;

  int ranks = 1;
  std::map<std::string, Log::Cost> stages;
  double seconds = 0;
  double peak_memory_mb = 0;
  std::vector<std::string> warnings;
};

/// Sets the slowest rank's times, the largest rank's memory and the warnings. Collective.
void close_summary(Summary& summary, const Log& log, const Comm& world);

/// The text of summary.json.
std::string summary_json(const Summary& summary);

/// The few lines that end a run on the terminal.
std::string describe(const Summary& summary);

}  // namespace eigenbayes::detail
