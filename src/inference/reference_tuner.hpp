#pragma once

#include "core/comm.hpp"
#include "inference/target.hpp"

namespace eigenbayes::detail {

/// One chain's evidence on how the reference Gaussian should change along its leading directions:
/// the sums of the positions and of the energy's gradients there, and of their squares.
struct WarmupMoments {
  explicit WarmupMoments(int directions)
      : positions(directions + 1, directions + 1), gradients(positions) {}

  int directions() const { return positions.rows() - 1; }
  void add(const Target& target, const Position& position);

  /// Lower triangles of the sums of v v', where v is a sample with a 1 appended.
  Matrix positions;
  Matrix gradients;
};

/// A change of coordinates, y = shift + root y', along the reference's leading directions.
///
/// With S the covariance of the positions and G that of the gradients, the new covariance is the
/// geometric mean of S and the inverse of G, and leans towards S if there are samples to spare. For
/// a Gaussian posterior that is exact after as many samples as there are directions, where S alone
/// would still be noise.
class ReferenceUpdate {
 public:
  /// Pools all chains. The result does not depend on how they are spread. Collective.
  ReferenceUpdate(const std::vector<const WarmupMoments*>& mine, int directions,
                  const Comm& ensemble);

  Gaussian applied_to(const Target& target) const;
  /// Changes w so that it stands for the same z.
  void convert(const Target& target, std::span<double> w) const;

 private:
  Vector shift_;
  Matrix root_;
  Matrix inverse_root_;
};

}  // namespace eigenbayes::detail
