#pragma once

#include <memory>

#include "io/table.hpp"

namespace eigenbayes::detail {

/// A table in a file, or one that a caller made in memory.
class TableSource {
 public:
  explicit TableSource(const std::filesystem::path& file) : name_(file.string()) {}
  /// `name` stands for the table in messages, and rows count as its lines.
  TableSource(std::string name, std::map<std::string, Vector> columns);

  const std::string& name() const { return name_; }
  Table read(const TableRequest& request) const;

 private:
  std::string name_;
  std::shared_ptr<const std::map<std::string, Vector>> columns_;  ///< null for a file
};

}  // namespace eigenbayes::detail
