#pragma once

#include "physics/discrete_equation.hpp"
#include "problem/case.hpp"
#include "problem/case_builder.hpp"
#include "problem/scale_priors.hpp"
#include "problem/sensor_plan.hpp"

namespace eigenbayes::detail {

/// Of the output times, this many get a map of the state.
constexpr std::size_t most_mapped_times = 12;

/// An unknown field, as far as it is settled before there is a mesh.
struct PlannedField {
  const PriorOptions& options;
  UnknownRole role;
  std::shared_ptr<const Covariance> covariance;
  std::optional<double> sd;  ///< with a working value for an unknown scale
  int modes = 0;
  std::optional<Spectrum> spectrum;
  std::vector<Number> shapes;  ///< of the covariance
};

/// What a case and its files decide before there is a mesh. The parts of the CaseBuilder share it.
class CasePlan {
 public:
  /// Reads the files. `of` and `within` must outlive it. Collective.
  CasePlan(const Case& of, Command purpose, Context& within);
  CasePlan(const CasePlan&) = delete;
  CasePlan& operator=(const CasePlan&) = delete;
  ~CasePlan() = default;

  const Case& setup;
  const Command command;
  Context& context;
  InferenceOptions inference;
  Domain domain;
  std::shared_ptr<Measurements> data = std::make_shared<Measurements>();
  std::shared_ptr<SensorPlan> sensor_plan;  ///< null unless it places()
  PointList probes;
  /// With the numbers for which the first mesh is made. Its equation is null unless the case has
  /// one.
  StatedEquation stated;
  std::shared_ptr<const Physics> physics;
  PhysicsTraits traits;
  std::vector<PlannedField> fields;  ///< empty where no prior is wanted
  UnknownScales scales;
  DataOutlook outlook;
  Workload work;
  Identity released;  ///< of a run of format 1 that is being resumed

  bool has_model() const { return physics != nullptr && command != Command::basis; }
  bool has_priors() const { return command != Command::simulate || draws_truth(); }
  bool samples() const { return inference.method == MethodKind::chains; }
  /// Whether the data are those of sensors that are yet to be placed.
  bool places() const { return setup.placement && setup.placement->sensors > 0; }
  bool draws_truth() const { return places() || (setup.truth && setup.truth->is_drawn); }
  /// Whether any field's prior has an unknown shape.
  bool has_shapes() const;
  /// Whether z ends with numbers, or has several unknowns.
  bool is_numbered() const;
  /// Whether the posterior comes from G, on a basis that no group holds whole.
  bool uses_matrix() const;
  /// When functionals take the state by default, and until when they take a history.
  double state_time() const;
  /// When the state is wanted as an output.
  Vector state_times() const;
  /// Every time at which anything is read.
  Vector all_times() const;
  BoundaryOptions boundary() const;
  /// The given truth on a mesh, unless there is none or it is drawn.
  std::optional<Truth> truth(const DistributedMesh& mesh) const;

  Identity identity() const;

 private:
  Vector output_times() const;
  void read_tables();
  void state_equation();
  void look_at_released_run();
  void check_shapes(const PlannedField& field) const;
  std::shared_ptr<const Covariance> plan_shapes(PlannedField& field) const;
  void plan_fields();
  void plan_work();
  void check_output_sizes() const;
};

}  // namespace eigenbayes::detail
