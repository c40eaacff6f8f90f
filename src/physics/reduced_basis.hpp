#pragma once

#include "evolution/pencil.hpp"
#include "physics/affine_matrix.hpp"
#include "physics/sampling.hpp"

namespace eigenbayes::detail {

/// A Galerkin projection of an equation on the terms that it had for a few values of its numbers.
///
/// With the terms of both the sensors and the loads in the basis, a reading's error is the product
/// of their two errors. Another value of the numbers then costs one small eigenproblem, and no
/// sparse solve. All calls are collective over the space group.
class ReducedBasis {
 public:
  /// The stiffness is the sum of its matrices. Without pieces of mass, the state is steady. All
  /// that the arguments refer to must outlive it.
  ReducedBasis(const Space& space, const SystemFamily& family, const Sampling& sampling,
               const AffineMatrix& mass, std::vector<const AffineMatrix*> stiffness);

  int size() const { return basis_.cols(); }
  /// Adds the terms of the forms and of some loads, from a pencil that is prepared for the rule.
  /// False if that adds nothing, or too much.
  bool enrich(Pencil& pencil, const RationalRule& rule, std::span<const Loads> loads);
  /// False if the projected matrices are not positive definite.
  [[nodiscard]] bool set_numbers(std::span<const double> numbers, const RationalRule& rule);

  /// As TermReader's, where the pencil has the matrices of the present numbers.
  Matrix moments(const Pencil& pencil, const Loads& loads, int width) const;
  Loads moments_transposed(const Pencil& pencil, const Matrix& weights) const;

 private:
  struct Projected {
    const AffineMatrix* matrix;
    const AffineMatrix::Piece* piece;
    bool is_mass;
    Matrix entries;
  };
  Matrix candidates(Pencil& pencil, const RationalRule& rule, std::span<const Loads> loads) const;
  void project();
  Matrix to_modes(const Matrix& loads) const;
  Matrix from_modes(const Matrix& amplitudes) const;
  Matrix with_ghosts(ConstView owned) const;

  const Space& space_;
  const SystemFamily& family_;
  const Sampling& sampling_;
  Matrix basis_;  ///< nearly orthonormal columns over the owned nodes
  std::vector<Projected> pieces_;
  Matrix forms_;  ///< of the basis

  // Of the present numbers:
  double shift_ = 0;
  Matrix modes_;       ///< a row of coefficients on the basis for each, of unit mass
  Vector settling_;    ///< 1 / (rate + shift)
  Matrix terms_;       ///< for each form and each term after the first, a row over the modes
  Matrix read_modes_;  ///< each form's value for each mode
};

}  // namespace eigenbayes::detail
