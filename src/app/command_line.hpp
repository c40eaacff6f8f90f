#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/result_folder.hpp"

namespace eigenbayes::detail {

/// The first five are the Commands, in their order.
enum class Verb { run, check, basis, simulate, study, report, init };

struct Request {
  Verb verb = Verb::run;
  std::string case_file;
  std::string folder = "results";
  std::vector<std::string> overrides;
  std::vector<std::string> petsc_options;
  Existing existing = Existing::refuse;
  std::string reuse;
  bool quiet = false;
  bool trusts_drawing = false;
  std::string vary;  ///< this and the next for study
  int replicates = 100;
  std::string model;  ///< for init
};

/// Returns nothing if the line only asked for help or the version, which is printed if `speaks`.
std::optional<Request> parse_command_line(std::vector<std::string> arguments, bool speaks);

}  // namespace eigenbayes::detail
