#pragma once

#include "evolution/pencil.hpp"
#include "fem/directed_forms.hpp"
#include "physics/affine_matrix.hpp"
#include "physics/conductivity_matrix.hpp"
#include "physics/physics.hpp"
#include "physics/reduced_basis.hpp"

namespace eigenbayes::detail {

/// The matrices M and K of an equation on one level, for one value after another of its numbers and
/// of an unknown conductivity. All calls that assemble are collective over the space group.
class EquationMatrices {
 public:
  /// `conditions` are those of the level, as the equation states them. All must outlive this.
  EquationMatrices(const Level& level, const Equation& equation, const BoundaryOptions& conditions);

  /// Where an unknown conductivity is needed. It must be asked once, before the rest.
  const std::vector<Site>& place_conductivity(const UnknownField* field);
  /// Whether each of those sites stands for others too.
  bool has_classes() const { return has_classes_; }
  /// The value of that unknown for which a flow is stabilised. It must not follow the unknown,
  /// whose derivatives would then miss that term.
  void set_reference(Coefficient unknown) { reference_ = std::move(unknown); }

  /// Gives the pencil M and K. With an unknown conductivity, K is yet to be set.
  void assemble(std::span<const double> numbers, Pencil& pencil);
  /// From the unknown's values at its sites. False if it is not positive, or out of range.
  bool set_conductivity(std::span<const double> values, Pencil& pencil);

  const BoundaryOptions& conditions() const { return conditions_; }
  /// K times a vector of ones.
  const Vector& losses() const { return losses_; }
  /// At least the flow's drift, as a RationalRule takes it.
  double drift() const { return drift_; }
  /// The derivative of the conductivity by the unknown's values.
  const Vector& conductivity_slopes() const { return slopes_; }
  ConductivityMatrix& conductivity_matrix() { return *conductivity_; }

  /// Whether M and K are symmetric, and sums of factors of the numbers times fixed pieces.
  bool is_affine() const;
  ReducedBasis reduced_basis(const Sampling& sampling) const;

 private:
  void assemble_pieces();
  void shape_conductivity(std::span<const double> numbers);
  void add_flow(std::span<const double> numbers);
  Coefficient bound(const Field& field, std::span<const double> numbers,
                    Sign sign = Sign::any) const;

  const Level& level_;
  const Equation& equation_;
  const BoundaryOptions& conditions_;
  struct Pieces {
    AffineMatrix mass, conduction;
    AffineMatrix losses;  ///< by reaction and through the boundary
  };
  std::optional<Pieces> pieces_;
  std::optional<Advection> advection_;

  // Of an unknown conductivity:
  std::vector<Site> sites_;
  std::vector<int> classes_;
  bool has_classes_ = false;
  std::unique_ptr<ConductivityMatrix> conductivity_;
  std::optional<Coefficient> reference_;

  // Of the present numbers:
  Vector stiffness_;  ///< without an unknown conductivity's part
  Vector losses_;
  Vector offsets_, slopes_;  ///< of that conductivity
  Vector at_reference_;      ///< its values for which the advection was assembled
  double drift_ = 0;
};

/// An equation's conductivity for these numbers, and for this value of its unknown if it has one.
/// The result refuses a place where it is not positive definite.
TensorCoefficient conductivity_at(const Equation& equation, std::span<const double> numbers,
                                  const Coefficient& unknown, const Mesh& mesh);

}  // namespace eigenbayes::detail
