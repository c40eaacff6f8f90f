#pragma once

#include "io/result_folder.hpp"
#include "io/table.hpp"

namespace eigenbayes::detail {

/// The table of simulated readings in a result folder, which outlasts the results of runs there.
/// Every member but path() is collective.
class ObservationsFile {
 public:
  /// Only looks, and refuses if a file that must stay is in the way.
  ObservationsFile(std::filesystem::path folder, Existing existing,
                   std::vector<std::filesystem::path> inputs, Comm world);

  std::filesystem::path path() const;
  void write(const Sheet& sheet) const;

 private:
  Record inspect() const;

  std::filesystem::path folder_;
  Existing existing_;
  std::vector<std::filesystem::path> inputs_;
  Comm world_;
};

}  // namespace eigenbayes::detail
