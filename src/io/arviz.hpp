#pragma once

#include <filesystem>
#include <set>

#include "core/draw_archive.hpp"

namespace eigenbayes::detail {

/// Consecutive columns of each draw that form one variable of the file.
struct ArvizVariable {
  std::string path;  ///< such as "posterior/probes"
  std::string axis;  ///< empty for a single number
  Range columns;
  bool is_flag = false;
};

/// What is wrong with a user's name for a variable, or null. The name is added to `taken`.
const char* variable_name_fault(const std::string& name, std::set<std::string>& taken);

/// Writes the kept draws as the netCDF file that ArviZ reads, one segment at a time.
void write_arviz(const std::filesystem::path& file, const KeptDraws& draws,
                 const std::vector<ArvizVariable>& variables);

}  // namespace eigenbayes::detail
