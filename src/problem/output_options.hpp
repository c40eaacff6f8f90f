#pragma once

#include <map>
#include <optional>

#include "io/table_source.hpp"

namespace eigenbayes::detail {

struct SectionOptions {
  Vector from;
  Vector to;
  std::string origin = "output.section";
};

struct OutputOptions {
  std::optional<TableSource> probes;
  std::vector<SectionOptions> sections;
  Vector times;  ///< at which states and histories are wanted, ascending
  bool keep_basis = true;
  std::map<std::string, std::string> units;  ///< labels for "length", "time" and "value"
};

}  // namespace eigenbayes::detail
