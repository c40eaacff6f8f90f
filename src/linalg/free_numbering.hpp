#pragma once

#include "linalg/solver.hpp"

namespace eigenbayes::detail {

/// The unknowns that are not fixed, numbered over a space group in rank order. Collective.
class FreeNumbering {
 public:
  explicit FreeNumbering(const SystemFamily& family) : layout_(family.layout()) {
    for (int i = 0; i < layout_.owned(); ++i) {
      if (!family.fixed()[i]) owned_rows_.push_back(i);
    }
    numbers_.assign(layout_.local(), -1);
    auto next = static_cast<double>(layout_.comm().offset(owned()));
    for (const int row : owned_rows_) numbers_[row] = next++;
    layout_.update_ghosts(as_writable_column(numbers_));
  }

  const Layout& layout() const { return layout_; }
  const std::vector<int>& owned_rows() const { return owned_rows_; }
  int owned() const { return static_cast<int>(owned_rows_.size()); }
  /// -1 for a fixed node.
  std::int64_t of(int node) const { return static_cast<std::int64_t>(numbers_[node]); }

  /// A block's owned, free rows.
  Matrix extract(ConstView block) const {
    Matrix rows(owned(), block.cols);
    for (int i = 0; i < owned(); ++i)
      copy(block.row_range(owned_rows_[i], 1), rows.view().row_range(i, 1));
    return rows;
  }
  /// The reverse, with zeros at the fixed nodes and the ghosts brought up to date.
  void insert(ConstView rows, View block) const {
    std::fill_n(block.data, std::size_t(block.rows) * block.cols, 0.0);
    for (int i = 0; i < owned(); ++i)
      copy(rows.row_range(i, 1), block.row_range(owned_rows_[i], 1));
    layout_.update_ghosts(block);
  }

 private:
  const Layout& layout_;
  std::vector<int> owned_rows_;
  Vector numbers_;
};

}  // namespace eigenbayes::detail
