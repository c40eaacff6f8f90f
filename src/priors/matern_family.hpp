#pragma once

#include "inference/lattice_table.hpp"
#include "priors/matern_lengths.hpp"
#include "priors/prior.hpp"
#include "priors/vecchia_root.hpp"

namespace eigenbayes::detail {

/// The Vecchia roots L of a Matérn field for all values of its unknown lengths. They share the
/// order and the neighbours of one of them, L0, and the others' reshaping is L0^-1 L. Chains need a
/// new root at every step, so the entries are interpolated in the lengths' logarithms.
class MaternFamily {
 public:
  /// `lengths` has the values of L0. `kernel` is that of `options`, and must outlive it.
  MaternFamily(std::vector<Point> points, const MaternOptions& options,
               const MaternLengths& lengths, const MaternKernel& kernel, double nugget);

  /// L0
  const std::shared_ptr<const VecchiaRoot>& root() const { return root_; }
  PriorChange at(std::span<const double> values) const;

 private:
  std::shared_ptr<const VecchiaRoot> root_;
  std::optional<LatticeTable> entries_;
  mutable Vector last_values_;
  mutable PriorChange last_;
};

}  // namespace eigenbayes::detail
