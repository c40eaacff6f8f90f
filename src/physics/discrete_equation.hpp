#pragma once

#include "physics/equation_matrices.hpp"
#include "physics/response.hpp"

namespace eigenbayes::detail {

/// An equation with the histories that it uses, and a value for each of its numbers.
struct StatedEquation {
  std::shared_ptr<const Equation> equation;
  std::shared_ptr<const std::vector<KnownHistory>> histories;
  Vector numbers;
};

/// An equation on one level, read in one way. It assembles and factorises when first asked, and
/// keeps what a change of the numbers leaves as it was. The state is solved for less a datum, and a
/// field less its centre. All calls are collective over the space group.
class DiscreteEquation {
 public:
  /// `level` must outlive it. Without `unknowns` it can only predict. The readout names an
  /// experiment for each form, and they all have the level's kinds of boundary and transfers.
  DiscreteEquation(const Level& level, StatedEquation stated, Readout readout,
                   std::span<const UnknownField> unknowns);
  DiscreteEquation(const DiscreteEquation&) = delete;
  DiscreteEquation& operator=(const DiscreteEquation&) = delete;
  ~DiscreteEquation() = default;

  /// An unknown's sites, of which the last `pointwise` are read at t = 0.
  struct Sites {
    std::vector<Site> all;
    int pointwise = 0;
  };
  const std::vector<Sites>& sites() const { return sites_; }
  int readings() const { return readout_.size(); }
  double cost() const;
  double datum() const { return datum_.value_or(0); }

  void set_tolerance(double tolerance);
  void expect_columns(int count) { expected_columns_ = count; }
  /// False if the equation has no solution there.
  bool set_numbers(std::span<const double> values);
  FieldMap::TimeStepping time_stepping();
  /// As a FieldMap's. Predictions always come from the full model.
  bool wants_reduced_basis();
  bool enrich_reduced_basis();
  bool use_reduced_basis(bool wanted);

  /// An unknown conductivity must have been set.
  Response& response();
  /// The inputs less the centres, which also becomes the solution that states() shows.
  Matrix changes_of(ConstView inputs);
  void add_datum(View readings) const;

  Vector predict(std::span<const Coefficient> unknowns);
  FieldMap::States states(ConstView changes);

  // For an unknown conductivity.

  /// Takes it from all the inputs. False if it is not positive, or out of range.
  bool set_conductivity(std::span<const double> inputs);
  const InputRange& conductivity_inputs() const;
  EquationMatrices& matrices() { return matrices_; }
  const Layout& layout() const { return level_.space.layout(); }

 private:
  const Equation& equation() const { return *stated_.equation; }
  bool has_unknown_conductivity() const { return equation().unknown_conductivity().has_value(); }
  bool has_unknowns() const { return fields_.size() == rules_.size(); }
  Coefficient material(const Field& field, Sign sign) const;
  void add_unknown(int number, const UnknownField* field);
  void assemble_medium();
  void choose_datum(std::span<const Drive> drives);
  std::vector<Drive> drives_for(std::span<const Coefficient> values, bool of_centres);
  std::shared_ptr<const Timetable> timetable_for(std::span<const Drive> drives);
  /// The drift times the last time, rounded up so that nearby values share a rule.
  double rounded_drift() const;
  bool prepare(const Timetable& timetable);
  void update();
  bool try_to_update();
  double full_cost() const;
  [[noreturn]] void refuse_as_singular() const;

  const Level& level_;
  StatedEquation stated_;
  Readout readout_;
  Sampling sampling_;
  std::vector<Sites> sites_;
  std::vector<InputRange> inputs_;
  std::vector<std::optional<FieldRule>> rules_;
  std::vector<UnknownField> fields_;
  std::vector<Coefficient> centres_;
  Vector central_inputs_;
  std::optional<TimeFunctions> functions_;
  std::optional<DriveMaker> maker_;
  EquationMatrices matrices_;
  double tolerance_ = 0;
  int expected_columns_ = 0;
  std::optional<double> datum_;
  std::map<double, std::shared_ptr<const Timetable>> timetables_;  ///< by rounded_drift()
  std::optional<ReducedBasis> reduced_;
  bool is_reduced_ = false;

  // Of the present numbers:
  bool is_assembled_ = false;
  bool is_current_ = false;
  std::optional<Medium> medium_;
  Pencil pencil_;
  std::vector<std::optional<std::vector<Drive>>> by_term_;
  std::vector<Drive> drives_;
  std::shared_ptr<const Timetable> timetable_;
  std::optional<Response> response_;

  /// The solution that was last evaluated or predicted.
  struct Shown {
    std::optional<std::vector<Drive>> drives;  ///< if they are not `drives_`
    Vector changes;
  } shown_;
};

}  // namespace eigenbayes::detail
