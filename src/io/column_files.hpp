#pragma once

#include <optional>

#include "core/column_store.hpp"
#include "io/checkpoint.hpp"

namespace eigenbayes::detail {

/// What stored columns must be, to serve.
struct ColumnTerms {
  std::uint64_t key = 0;  ///< a hash of all that they depend on
  /// The hash that format 1 gave the same columns, where that differs and can be trusted.
  std::optional<std::uint64_t> released_key;
  double error = 0;  ///< of the columns that this run adds
  double acceptable_error = 0;
};

/// The finished columns of the basis or of G, a file for each run of them. The rows are in an
/// order that does not depend on the ranks, so any layout can read them.
class ColumnFiles final : public ColumnStore {
 public:
  /// Files of the same `prefix` that do not meet the terms are replaced at the first save.
  /// Collective.
  ColumnFiles(Checkpoint& checkpoint, std::string prefix, const ColumnTerms& terms, Comm world);

  bool keeps() const override { return true; }
  int complete_columns() override { return stored_ == planned_ ? stored_ : 0; }
  int load(TallMatrix& matrix, std::span<double> labels) override;
  void discard() override;
  void offer(const TallMatrix& matrix, std::span<const double> labels, int finished) override;

  void save(const TallMatrix& matrix, std::span<const double> labels, int finished) override;
  double stored_error() const override { return error_; }

 private:
  struct Segment {
    int first;
    int count;
  };
  std::filesystem::path file_of(int first) const;

  Checkpoint& checkpoint_;
  std::string prefix_;
  std::uint64_t key_;
  Comm world_;
  double error_;
  std::vector<Segment> segments_;
  int stored_ = 0;
  int planned_ = 0;
};

}  // namespace eigenbayes::detail
