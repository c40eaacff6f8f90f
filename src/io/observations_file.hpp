#pragma once

#include "io/result_folder.hpp"
#include "io/table.hpp"

namespace eigenbayes::detail {

/// The tables of simulated readings in a result folder, which outlast the results of runs there.
/// All calls are collective.
class ObservationsFile {
 public:
  /// Only looks, and refuses if a file that must stay is in the way.
  ObservationsFile(std::filesystem::path folder, Names names, Existing existing,
                   std::vector<std::filesystem::path> inputs, Comm world);

  /// A sheet for each name, on the root.
  void write(std::span<const Sheet> sheets) const;

 private:
  Record inspect() const;

  std::filesystem::path folder_;
  Names names_;
  Existing existing_;
  std::vector<std::filesystem::path> inputs_;
  Comm world_;
};

}  // namespace eigenbayes::detail
