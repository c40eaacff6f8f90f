#pragma once

#include "linalg/batch_factor.hpp"
#include "physics/condensation.hpp"

namespace eigenbayes::detail {

/// The readings of a RegionSystem and their Jacobian, from the skeleton alone. It always works on
/// a batch, and a single conductivity fills every lane.
class CondensedPoisson {
 public:
  /// Limits for its memory: on the rows of the nodes inside and of the forms (320 MB), and on a
  /// factorisation, which keeps half a byte for each multiplication.
  static constexpr double most_extension_entries = 4e7;
  static constexpr double most_multiplications = 3e8;

  /// Null if the whole system is about as cheap. `region` has each cell's.
  static std::unique_ptr<CondensedPoisson> make(const Space& space, const RegionSystem& system,
                                                std::span<const int> region);
  CondensedPoisson(Condensation condensed, Pattern borders, const Pattern& skeleton,
                   BatchFactor factor);

  /// `a` is one column or a batch. One that cannot be solved gets NaN.
  void evaluate(ConstView a, View readings);
  /// As in a ForwardMap.
  void apply(ConstView changes, View readings);
  void apply_transposed(ConstView weights, View gradients);
  /// The first column of the last `a`.
  Vector conductivity() const { return Matrix(a_.view().row_range(0, regions())).column(0); }

 private:
  int regions() const { return borders_.rows(); }
  void tabulate(const Condensation& condensed, const Pattern& skeleton);
  const Matrix& fluxes();
  void solve(ConstView a, View readings);
  void perturb(ConstView changes, View readings);
  void pull_back(ConstView weights, View gradients);
  void in_batches(void (CondensedPoisson::*map)(ConstView, View), ConstView in, View out);

  Pattern borders_;
  BatchFactor factor_;
  int lift_;  ///< its row in the state, which follows the skeleton's
  // These two have a row for each of `a_`.
  SparseRows entries_;  ///< over those of the factor
  SparseRows loads_;    ///< over the state
  SparseRows complements_;
  SparseRows forms_;
  Matrix a_;  ///< and a last row of ones, for the terms that are constant
  Matrix state_;
  Matrix work_;
  std::array<Vector, 2> spare_;
  Matrix fluxes_;  ///< each S_k times the state
  bool has_fluxes_ = false;
};

}  // namespace eigenbayes::detail
