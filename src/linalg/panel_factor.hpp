#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "linalg/kernels.hpp"
#include "linalg/ordering.hpp"

namespace eigenbayes::detail {

/// The symbolic part of a sparse L D L' factorisation: CHOLMOD's ordering and supernodes, cut into
/// panels as wide as a vector register. It serves every matrix of one symmetric pattern.
class PanelStructure {
 public:
  /// Rows and columns with `fixed` set are left out. `expected_solves` decides whether a better
  /// ordering is worth its time. The rows `kept` are not eliminated, and get the Schur complement.
  /// `suggested` is an ordering to try.
  PanelStructure(const Pattern& pattern, const std::vector<bool>& fixed, double expected_solves,
                 std::span<const int> kept = {}, std::span<const int> suggested = {});

  double factor_bytes() const { return 8.0 * static_cast<double>(value_count_); }
  double factor_flops() const { return flops_; }

 private:
  friend class PanelFactor;

  void cut_panels(const Supernodes& supernodes);
  void link_panels();
  void place_entries(const Pattern& pattern);

  std::vector<Panel> panels_;
  int eliminated_ = 0;  ///< the panels before those of the kept rows
  std::vector<int> rows_;
  std::vector<PanelUpdate> updates_;
  std::vector<int> panel_of_;  ///< for each matrix row; -1 if fixed
  std::vector<int> fixed_rows_;
  struct Placement {
    std::int64_t entry;  ///< in the pattern
    std::int64_t value;  ///< in the factor
  };
  std::vector<Placement> placements_;
  std::int64_t value_count_ = 0;
  double flops_ = 0;
};

/// A factor that is quick to recompute and to apply to blocks of vectors. After construction
/// nothing is allocated.
///
/// It has one side for a symmetric matrix, L D L'. Any other has two, L D U', of which side 0 holds
/// L and side 1 holds U, and the transposed matrix has them exchanged.
class PanelFactor {
 public:
  explicit PanelFactor(std::shared_ptr<const PanelStructure> structure, int sides = 1);

  /// Returns the number of negative pivots, or nothing if one was zero or not finite. Two sides
  /// need the entries of the transposed matrix too.
  std::optional<int> factorise(std::span<const double> entries,
                               std::span<const double> transposed = {});
  /// A row of the Schur complement, or on side 1 of its transpose, up to the diagonal.
  void copy_remainder(int row, double* into, int side = 0) const;

  // The two halves of a solve in place, after which the fixed rows are zero. Between them, the kept
  // rows must be solved for with the Schur complement.
  void forward(View block, int side = 0);
  void backward(View block, int side = 0);

 private:
  friend class RoundedFactor;

  FactorView view(int side);

  std::shared_ptr<const PanelStructure> structure_;
  std::vector<AlignedVector> sides_;
  std::vector<int> place_;
};

}  // namespace eigenbayes::detail
