#pragma once

#include "core/matrix.hpp"
#include "inference/link.hpp"

namespace eigenbayes::detail {

/// A link, averaged over a latent field's remainder: the mean of link(g + sqrt(v) xi) for standard
/// normal xi. It is what an equation or an integral feels of detail that is finer than its sites.
///
/// For exp that is exp(g + v / 2). For softplus it is close to b softplus(g / b), with
/// b^2 = 1 + pi v / 8. A negative v stands for a harmonic mean.
class AveragedLink {
 public:
  /// `variances` has a v for each site, or is empty for the plain link.
  AveragedLink(Link link, const Vector& variances);

  bool is_identity() const { return link_ == Link::identity; }
  /// For a contiguous block, with a row for each site.
  void apply(View values) const;
  /// The derivative, from the values that apply() gave.
  void slopes(ConstView unknown, View result) const;

 private:
  Link link_;
  Vector shifts_;
  Vector stretches_;
  Vector inverse_stretches_;
};

}  // namespace eigenbayes::detail
