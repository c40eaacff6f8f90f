#pragma once

#include <optional>

#include "fem/boundary.hpp"
#include "fem/tensor.hpp"
#include "inference/link.hpp"
#include "physics/readout.hpp"

namespace eigenbayes::detail {

/// What an unknown input is a function of. A constant is a number that enters linearly.
enum class Extent { body, time, constant };

/// A well or a small heater.
struct PointSource {
  std::vector<Expression> at;  ///< along each axis; they may use numbers
  Field strength;
  std::string origin;  ///< of `at`
};

/// What drives the body in one trial.
struct Experiment {
  std::string name;
  Field source{0};
  std::vector<PointSource> points;
  /// Every experiment of an equation lists the same parts.
  BoundaryOptions boundary;
  /// If given, its readings are of an unknown field itself, with this link undone.
  struct Direct {
    int unknown;
    Link link;
  };
  std::optional<Direct> direct;

  /// Whether a source or a boundary's value uses this variable.
  bool uses(std::string_view variable) const;
};

/// capacity (du/dt + velocity . grad u) - div(conductivity grad u) + reaction u = source, as the
/// user states it. Its expressions have the further variables t, then the known histories, and then
/// the unknowns.
struct EquationOptions {
  bool has_time = true;
  /// Whether the state at t = 0 is the steady one. It is always so without time.
  bool starts_steady = false;
  /// Whichever of these two is needed and absent is the first unknown.
  std::optional<Tensor> conductivity;
  std::optional<Field> initial;
  Field capacity{1};
  Field reaction{0};
  std::vector<Field> velocity;  ///< along each axis, or empty
  /// The first is the model as it stands, whose boundary is also that of the priors.
  std::vector<Experiment> experiments{1};
  int shown = 0;  ///< the experiment whose state the outputs give

  struct Unknown {
    std::string name;
    Extent extent;
  };
  std::vector<std::string> histories;
  std::vector<Unknown> unknowns;     ///< in the order of their coordinates
  std::vector<std::string> numbers;  ///< the unknown numbers that are not among those

  /// Whether any of its expressions uses this variable.
  bool uses(std::string_view name) const;
  /// Whether a number enters only the initial state, the sources and boundary values, linearly, and
  /// multiplies none of the `unknowns`.
  bool is_linear_in(const std::string& name) const;
};

/// The same, with each input taken apart into terms that are linear in at most one unknown.
class Equation {
 public:
  /// Refuses an unknown or a time where it may not stand.
  explicit Equation(EquationOptions stated);

  const EquationOptions options;

  enum class Place { initial, source, point, boundary };
  static constexpr int known = -1;
  /// shape(x) signal(t) unknown. Where the two cannot be separated, the shape uses t too.
  struct Term {
    Place place;
    int experiment;  ///< or every_experiment, where they all agree
    int part;        ///< of the boundary, or which point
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
    Tensor offset, slope;
  };
  const std::optional<UnknownConductivity>& unknown_conductivity() const { return conductivity_; }

  /// The term's own, or for a shared term the first.
  const Experiment& experiment_of(const Term& term) const {
    return options.experiments[std::max(term.experiment, 0)];
  }
  bool has_flow() const { return !options.velocity.empty(); }
  bool has_points() const;
  /// Whether its place is unknown.
  bool moves(const PointSource& source) const;
  bool stands_in(int unknown, Place place) const;
  bool stands_in_a_fixed_value(int unknown) const;
  /// t and the known histories.
  const std::vector<std::string>& time_names() const { return time_names_; }
  bool uses_time(const Expression& expression) const;
  bool uses_numbers(const Field& field) const;

  /// With these values of the numbers.
  Expression at(Expression expression, std::span<const double> numbers) const;
  Field at(const Field& field, std::span<const double> numbers) const;
  Tensor at(const Tensor& tensor, std::span<const double> numbers) const;
  Point at(const PointSource& source, std::span<const double> numbers) const;

 private:
  void add_experiment(int number);
  void add_terms(Place place, int experiment, int part, const Field& field, bool load_uses_numbers);
  void add_terms(const Term& model, const Expression& expression);
  void split_conductivity();
  void check_material(const Field& field, const char* allowed) const;

  std::vector<std::string> time_names_;
  std::vector<Term> terms_;
  std::optional<UnknownConductivity> conductivity_;
};

}  // namespace eigenbayes::detail
