#pragma once

#include "inference/conjugate.hpp"

namespace eigenbayes::detail {

/// A linear problem with far fewer readings than coordinates, on the subspace that its rows span.
/// Outside that, the coordinates keep their prior.
class DataSpace {
 public:
  /// Whether this saves work. Collective, as is the constructor.
  static bool pays(const LinearProblem& whole);

  explicit DataSpace(const LinearProblem& whole);
  DataSpace(const DataSpace&) = delete;
  DataSpace& operator=(const DataSpace&) = delete;
  ~DataSpace() = default;

  const LinearProblem& problem() const { return problem_; }
  /// An orthonormal basis of the subspace, as rows.
  const std::shared_ptr<const CyclicMatrix>& directions() const { return directions_; }

 private:
  std::shared_ptr<const CyclicMatrix> directions_;
  Matrix forward_;
  LinearProblem problem_;
};

}  // namespace eigenbayes::detail
