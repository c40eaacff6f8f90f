#pragma once

#include "inference/number_cloud.hpp"

namespace eigenbayes::detail::integrator {

struct Piece {
  double weight;
  Normal normal;
};
using Pieces = std::vector<Piece>;

/// Gaussians that together follow weighted points. A set of points is halved along a coordinate
/// for as long as two Gaussians fit it better than one, so a bent ridge becomes a chain of them.
Pieces fit_pieces(ConstView points, Vector weights);

/// Importance sampling from a mixture of Gaussians that is fitted again after each round. Every
/// point is weighed against the proposals of all rounds together, so none is wasted.
class ImportanceSampler {
 public:
  ImportanceSampler(const Space& space, Pieces pieces, Random& random)
      : space_(space), pieces_(std::move(pieces)), random_(random) {}

  /// Adds about `count` points. The density includes the prior.
  void add_round(const LogFunction& log_density, int count);

  int count() const { return static_cast<int>(points_.size()); }
  const Pieces& pieces() const { return pieces_; }
  const Cloud& cloud() const { return cloud_; }
  /// The largest standard error of a mean, in sds, or of an sd, relative to itself, if the points
  /// were independent. Quasi-random points do better.
  double error() const;

 private:
  Pieces proposal(int count) const;

  const Space& space_;
  Pieces pieces_;
  Random& random_;
  Pieces used_;  ///< by all rounds, each weighted by its count of points
  std::vector<Vector> points_;
  Vector log_densities_, proposed_;
  Cloud cloud_;
};

}  // namespace eigenbayes::detail::integrator
