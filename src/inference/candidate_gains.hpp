#pragma once

#include "inference/design_posterior.hpp"

namespace eigenbayes::detail {

/// How far each of some candidates would lower a goal's variance. For one with the whitened
/// readings G that is tr(S^-1 Q), where S = I + G C G' and Q = G C H'H C G'. Both are small, and
/// follow a sensor that comes or goes at the cost of one pass over the readings.
class CandidateGains {
 public:
  /// `rows` has `readings` of them for each candidate, and must outlive this object.
  CandidateGains(const Matrix& rows, int readings, const DesignPosterior& posterior);

  /// G U and G V for an effect's factors.
  Matrix along(const DesignPosterior::Effect& effect) const;
  /// `sign` is 1 if the sensor with that effect comes, and -1 if it goes.
  void update(const Matrix& along, double sign);
  void add_to(std::span<double> gains) const;

 private:
  ConstView rows_;
  int readings_;
  Matrix spreads_, reaches_;  ///< the lower triangles of S and Q, in a row for each candidate
};

}  // namespace eigenbayes::detail
