#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/case_file.hpp"

namespace eigenbayes::detail {

/// The first six are the Commands, in their order.
enum class Verb { run, check, basis, simulate, study, place, report, init };

constexpr int most_replicates = 10'000'000;

struct Request {
  Verb verb = Verb::run;
  CaseSource source;
  std::string folder = "results";  ///< empty for no files
  std::vector<std::string> petsc_options;
  Existing existing = Existing::refuse;
  std::string reuse;
  bool quiet = false;
  bool trusts_drawing = false;
  std::string vary;  ///< this and the next for study
  int replicates = 100;
  int sensors = 0;             ///< for place
  std::string model;           ///< for init
  bool keeps_problem = false;  ///< which otherwise is freed before the results are written

  /// Whether it can save its work and stop.
  bool can_stop() const {
    return verb == Verb::run || verb == Verb::basis || verb == Verb::study || verb == Verb::place;
  }
};

/// Returns nothing if the line only asked for help or the version, which is printed if `speaks`.
std::optional<Request> parse_command_line(std::vector<std::string> arguments, bool speaks);

}  // namespace eigenbayes::detail
