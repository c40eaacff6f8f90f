#pragma once

#include <optional>

#include "linalg/kernels.hpp"
#include "linalg/ordering.hpp"

namespace eigenbayes::detail {

/// Cholesky factors of `batch_width` matrices of one pattern, side by side in vector registers.
///
/// A small factor's supernodes are too narrow to fill a register, and these fill it whatever their
/// shape. A matrix's arithmetic does not depend on its lane or on the other matrices. One that is
/// not positive definite gives NaN solutions.
class BatchFactor {
 public:
  /// Beyond this the factors leave the processor's cache, and a PanelFactor for each is faster.
  static constexpr double cached_multiplications = 1.5e7;

  /// Rows and columns with `fixed` set are left out. `suggested` is an ordering to try. Nothing if
  /// a factorisation would take more multiplications than the most.
  static std::optional<BatchFactor> make(const Pattern& pattern, const std::vector<bool>& fixed,
                                         std::span<const int> suggested = {},
                                         double most_multiplications = cached_multiplications);

  /// `entries` has a column for each matrix.
  void factorise(ConstView entries);
  /// The same for matrices that were assembled in the factor's own entries, with zeros elsewhere.
  void factorise();
  View entries();
  /// The row there of each entry of the pattern, or -1 if it is not needed.
  std::vector<int> places(const Pattern& pattern) const;

  /// Solves in place, each column with its own matrix. The fixed rows become zero.
  void solve(View block);

 private:
  BatchFactor(const Pattern& pattern, const std::vector<bool>& fixed, const Supernodes& supernodes);
  void link(const Pattern& pattern);
  BatchFactorView view();

  std::vector<int> fixed_rows_;
  std::vector<int> rows_;
  std::vector<BatchPanel> panels_;
  std::vector<int> targets_;
  /// For each value, its entry in the pattern, or -1 where it is fill.
  std::vector<int> sources_;
  AlignedVector values_;
};

}  // namespace eigenbayes::detail
