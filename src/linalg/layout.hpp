#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// How numbered items, such as nodes, are spread over a space group. Each rank owns a consecutive
/// range. Locally its own items come first, then copies (ghosts) of the others that it touches.
class Layout {
 public:
  Layout(const Comm& comm, int owned, std::vector<std::int64_t> ghosts);
  Layout(Layout&&) noexcept;
  ~Layout();

  const Comm& comm() const { return comm_; }
  int owned() const { return owned_; }
  int local() const { return owned_ + static_cast<int>(ghosts_.size()); }
  std::int64_t first() const { return first_; }
  std::int64_t total() const { return total_; }
  std::int64_t global(int item) const {
    return item < owned_ ? first_ + item : ghosts_[item - owned_];
  }

  // The blocks below are contiguous, with one row for each local item. All calls are collective.

  /// Copies the owners' rows to the ghosts.
  void update_ghosts(View block) const;
  /// Adds the ghosts' rows to their owners', then updates the ghosts.
  void sum_shared(View block) const;
  /// Gives each item the largest value that any rank has for it.
  void max_shared(std::span<double> values) const;
  /// The inner products of matching columns, each item counted once.
  Vector dots(ConstView a, ConstView b) const;
  /// a'b for blocks that are `lanes` wide, each item counted once.
  Matrix inner_products(const Matrix& a, const Matrix& b) const;
  /// One value for each item of the whole group, on every rank.
  Vector gather_all(std::span<const double> values) const;

 private:
  struct StarForest;

  Comm comm_;
  int owned_;
  std::vector<std::int64_t> ghosts_;
  std::int64_t first_;
  std::int64_t total_;
  std::unique_ptr<StarForest> forest_;
};

}  // namespace eigenbayes::detail
