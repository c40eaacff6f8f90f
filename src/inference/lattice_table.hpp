#pragma once

#include <functional>
#include <map>
#include <memory>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A costly vector function of a few variables, interpolated by Catmull and Rom's cubics between
/// the points of a lattice. Each point is computed when it is first needed. The result has a
/// continuous slope, and does not depend on the order of the calls.
class LatticeTable {
 public:
  using Function = std::function<Vector(std::span<const double> x)>;

  /// The lattice has a point at `origin`. More than `reach` steps from it, the table is constant.
  LatticeTable(Function function, Vector origin, Vector steps, int reach);

  Vector operator()(std::span<const double> x) const;

 private:
  using Values = std::shared_ptr<const Vector>;
  Values at(const std::vector<int>& place) const;

  Function function_;
  Vector origin_;
  Vector steps_;
  double reach_;
  mutable std::map<std::vector<int>, Values> known_;
};

}  // namespace eigenbayes::detail
