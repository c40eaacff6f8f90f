#pragma once

#include "fem/patch.hpp"
#include "fem/space.hpp"

namespace eigenbayes::detail {

/// A space's basis functions at the sites of one rule after another.
class SampledBasis {
 public:
  explicit SampledBasis(const Space& space) : space_(space) {}
  /// A row for each site. It is valid until the next call.
  const Matrix& at(const FieldSamples& samples);

 private:
  const Space& space_;
  std::array<Matrix, 7> undivided_;  ///< for the cell, then for each facet
  Matrix last_;
};

}  // namespace eigenbayes::detail
