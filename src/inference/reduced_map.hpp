#pragma once

#include <functional>

#include "core/comm.hpp"
#include "inference/forward_map.hpp"
#include "inference/noise.hpp"

namespace eigenbayes::detail {

/// The Jacobian of a linear forward map as a small dense matrix, so that no step of a chain solves
/// a PDE.
///
/// A smoothing map takes plausible inputs to whitened readings that lie close to a subspace of low
/// dimension. This map's readings are the coordinates in it, and have unit noise. They are on the
/// group's root, and other ranks have none.
class ReducedMap final : public ForwardMap {
 public:
  /// `draw` gives a plausible change of the inputs for each number. The subspace grows until fresh
  /// draws miss it by `tolerance` of the noise in all (a randomised range finder). Collective.
  ReducedMap(ForwardMap& full, Noise noise, Comm space, const std::function<Vector(int)>& draw,
             double tolerance);

  int rank() const { return matrix_.rows(); }
  /// A row for each coordinate, over this rank's inputs.
  const Matrix& matrix() const { return matrix_; }

  struct Projection {
    Vector coordinates;  ///< on every rank
    double squared_remainder;
  };
  /// Splits this rank's readings of the full map, once whitened. Collective.
  Projection project(Vector readings) const;
  /// This rank's readings of the full map for some coordinates.
  Vector expand(std::span<const double> coordinates) const;

  int inputs() const override { return matrix_.cols(); }
  int outputs() const override { return space_.is_root() ? rank() : 0; }
  void evaluate(ConstView unknowns, View readings) override { apply(unknowns, readings); }
  void apply(ConstView changes, View readings) override;
  void apply_transposed(ConstView weights, View gradients) override;
  double cost() const override {
    return space_.sum(2.0 * static_cast<double>(matrix_.values().size()));
  }

 private:
  ConstView basis() const { return {basis_.data(), basis_rows_, noise_.size(), noise_.size()}; }
  bool extend_basis(Matrix readings, double tolerance);
  Matrix& work(int columns);

  Noise noise_;
  Comm space_;
  Vector basis_;  ///< orthonormal rows over this rank's readings
  int basis_rows_ = 0;
  Matrix matrix_;
  Matrix work_;
};

}  // namespace eigenbayes::detail
