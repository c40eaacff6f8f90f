#pragma once

#include "fem/space.hpp"
#include "physics/equation.hpp"

namespace eigenbayes::detail {

/// A matrix that is linear in some coefficients, which may use an equation's numbers. Where each is
/// a sum of factor(numbers) shape(x), the shapes are assembled once. All calls that assemble are
/// collective.
class AffineMatrix {
 public:
  using Assemble = std::function<Vector(const Coefficient&)>;
  /// Both must outlive it.
  AffineMatrix(const Space& space, const Equation& equation) : space_(space), equation_(equation) {}

  /// `assemble` takes coefficients that are not negative.
  void add(const Field& coefficient, Sign sign, Assemble assemble);

  /// Refuses numbers that give a coefficient the wrong sign.
  Vector at(std::span<const double> numbers) const;

  struct Piece {
    Expression factor;
    Vector entries;
  };
  /// Whether it is the sum of its pieces.
  bool is_affine() const;
  std::vector<const Piece*> pieces() const;
  double factor(const Piece& piece, std::span<const double> numbers) const {
    return equation_.at(piece.factor, numbers)({});
  }

 private:
  struct Part {
    Field coefficient;
    Sign sign;
    Assemble assemble;
    std::optional<std::vector<Piece>> pieces;
    bool has_positive_shapes = true;
  };
  void separate(Part& part) const;

  const Space& space_;
  const Equation& equation_;
  std::vector<Part> parts_;
};

/// Assembly needs a coefficient that is not negative, so any other is taken as a difference.
Vector assemble_signed(const Coefficient& coefficient, const AffineMatrix::Assemble& assemble);

}  // namespace eigenbayes::detail
