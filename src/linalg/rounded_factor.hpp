#pragma once

#include "linalg/panel_factor.hpp"

namespace eigenbayes::detail {

/// A positive definite matrix's PanelFactor in single precision, as a preconditioner. A solve for a
/// few vectors waits for the factor to come from memory, so half the bytes take half the time.
class RoundedFactor {
 public:
  /// `structure` is that of the pattern without the `fixed` rows. Nothing if the matrix is not
  /// positive definite.
  static std::optional<RoundedFactor> make(std::shared_ptr<const PanelStructure> structure,
                                           const Pattern& pattern, const std::vector<bool>& fixed,
                                           Vector entries);

  /// For contiguous blocks that are `batch_width` wide, which may be the same. The fixed rows
  /// become zero. A column's arithmetic does not depend on its place or on the others.
  void solve(ConstView loads, View solutions);

 private:
  RoundedFactor(PanelFactor factor, Vector scales);

  PanelFactor emptied_;  ///< for its structure
  /// They give the matrix a unit diagonal, whatever its units. Zero at the fixed rows.
  Vector scales_;
  std::vector<float> values_;
  std::vector<float> block_;
};

}  // namespace eigenbayes::detail
