#pragma once

#include <memory>

#include "io/table.hpp"

namespace eigenbayes::detail {

/// A table in a file, or one that a caller made in memory.
class TableSource {
 public:
  explicit TableSource(const std::filesystem::path& file) : name_(file.string()) {}
  /// `name` stands for the table in messages, and rows count as its lines. It is read as the file
  /// of the same cells would be.
  TableSource(std::string name, const Sheet& sheet);

  const std::string& name() const { return name_; }
  /// Of a table in memory.
  const std::string& text() const { return *text_; }
  Table read(const TableRequest& request) const;

 private:
  std::string name_;
  std::shared_ptr<const std::string> text_;  ///< null for a file
};

}  // namespace eigenbayes::detail
