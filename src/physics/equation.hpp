#pragma once

#include <optional>

#include "fem/boundary.hpp"

namespace eigenbayes::detail {

/// What an unknown input is a function of. A constant is a number that enters linearly.
enum class Extent { body, time, constant };

/// capacity du/dt - div(conductivity grad u) + reaction u = source, as the user states it. Its
/// expressions have the further variables t, then the known histories, and then the unknowns.
struct EquationOptions {
  bool has_time = true;
  /// Whether the state at t = 0 is the steady one. It is always so without time.
  bool starts_steady = false;
  /// Whichever of these two is needed and absent is the first unknown.
  std::optional<Field> conductivity, initial;
  Field capacity{1};
  Field reaction{0};
  Field source{0};
  BoundaryOptions boundary;

  struct Unknown {
    std::string name;
    Extent extent;
  };
  std::vector<std::string> histories;
  std::vector<Unknown> unknowns;     ///< in the order of their coordinates
  std::vector<std::string> numbers;  ///< the unknown numbers that are not among those

  /// Whether any of its expressions uses this variable.
  bool uses(std::string_view name) const;
  /// Whether a number enters only the initial state, the source and boundary values, linearly, and
  /// multiplies none of the `unknowns`.
  bool is_linear_in(const std::string& name) const;
};

/// The same, with each input taken apart into terms that are linear in at most one unknown.
class Equation {
 public:
  /// Refuses an unknown or a time where it may not stand.
  explicit Equation(EquationOptions stated);

  const EquationOptions options;

  enum class Place { initial, source, boundary };
  static constexpr int known = -1;
  /// shape(x) signal(t) unknown. Where the two cannot be separated, the shape uses t too.
  struct Term {
    Place place;
    int part;  ///< of the boundary
    Field shape;
    int region;  ///< the one entry of `shape.by_region` that is not zero
    Expression signal;
    int unknown;
    bool uses_numbers;  ///< or its load does, through the capacity or a transfer coefficient
    /// A function of the numbers that multiplies a moving shape, whose loads then need no renewing.
    std::optional<Expression> factor;

    Expression& part_of(Field& field) const {
      return field.by_region.empty() ? field.everywhere : field.by_region[region].second;
    }
  };
  const std::vector<Term>& terms() const { return terms_; }

  /// conductivity = offset + slope unknown
  struct UnknownConductivity {
    int unknown;
    Field offset, slope;
  };
  const std::optional<UnknownConductivity>& unknown_conductivity() const { return conductivity_; }

  bool stands_in(int unknown, Place place) const;
  bool stands_in_a_fixed_value(int unknown) const;
  /// t and the known histories.
  const std::vector<std::string>& time_names() const { return time_names_; }
  bool uses_time(const Expression& expression) const;
  bool uses_numbers(const Field& field) const;

  /// With these values of the numbers.
  Expression at(Expression expression, std::span<const double> numbers) const;
  Field at(const Field& field, std::span<const double> numbers) const;

 private:
  void add_terms(Place place, int part, const Field& field, bool load_uses_numbers);
  void add_terms(const Term& model, const Expression& expression);
  void split_conductivity();
  void check_material(const Field& field, const char* allowed) const;

  std::vector<std::string> time_names_;
  std::vector<Term> terms_;
  std::optional<UnknownConductivity> conductivity_;
};

}  // namespace eigenbayes::detail
