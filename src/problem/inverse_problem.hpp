#pragma once

#include "inference/method.hpp"
#include "problem/context.hpp"
#include "problem/outputs.hpp"
#include "problem/truth.hpp"

namespace eigenbayes::detail {

class SensorMap;

/// What a problem says of its own size and accuracy. Members that are empty do not apply.
struct ProblemReport {
  std::string model;
  int ranks_per_solve = 1;
  std::optional<int> dimension;
  std::optional<std::int64_t> cells;
  std::optional<int> degree;
  std::optional<std::int64_t> unknowns;
  std::optional<int> parameters;
  std::optional<int> observations;
  std::optional<int> missing_observations;
  Vector eigenvalues;  ///< of the series' modes
  std::optional<bool> is_whole_series;
  std::optional<double> eigenvalue_error;
  std::optional<double> prediction_error;
  std::optional<double> time_stepping_error;
  std::optional<int> solves_per_mode;
  std::optional<int> knots;  ///< of each unknown history
  std::map<std::string, std::string> units;
  /// The settings that were worked out, for the case that repeats the run.
  std::map<std::string, std::int64_t> chosen;
};

/// A problem made ready for any method, on a discretisation that has been checked. Its parts refer
/// to those above them, so it is built in place and never changed. One without a mesh has only a
/// likelihood and outputs.
struct InverseProblem {
  explicit InverseProblem(ProcessGrid on) : grid(std::move(on)) {}
  InverseProblem(const InverseProblem&) = delete;
  InverseProblem& operator=(const InverseProblem&) = delete;
  ~InverseProblem() = default;

  ProcessGrid grid;
  std::shared_ptr<const Discretisation> discretisation;
  std::shared_ptr<const Measurements> data;
  std::optional<Truth> truth;
  std::vector<Unknown> unknowns;
  std::optional<Coordinates> coordinates;
  BoundaryOptions boundary;
  double reach = 0;  ///< how far outside the mesh a point may lie
  std::shared_ptr<const Physics> physics;
  std::unique_ptr<ForwardModel> model;
  std::shared_ptr<SensorMap> sensor_map;  ///< where sensors are to be placed
  /// Where the data have no values. Collective over the ranks that a method needs.
  std::function<Replicate(int number)> simulate;
  Likelihood likelihood;
  Outputs outputs;
  ProblemReport report;
  /// A sentence, if even the first reading comes after the unknown has faded.
  std::string late_start;
  /// Whether the noise's correlation time is inferred although the case does not ask for it.
  bool guesses_correlation = false;

  /// The measured values, or else the first simulated ones.
  Vector values() const { return simulate ? simulate(0).values : data ? data->values : Vector(); }
};

/// Makes one InverseProblem in two steps. Its constructor checks all that can be checked quickly
/// and writes nothing, so that bad input leaves a folder as it was. All calls are collective.
class ProblemBuilder {
 public:
  virtual ~ProblemBuilder() = default;

  /// What saved state depends on.
  virtual Identity identity() const = 0;
  virtual double checkpoint_seconds() const = 0;
  virtual const InferenceOptions& inference() const = 0;
  /// Does the long work, continuing from the context's store, which must be open.
  virtual std::unique_ptr<const InverseProblem> build() = 0;
};

/// The number of chains: as given, else as in the run that is resumed, else the default.
/// Collective.
int choose_chains(const SamplerOptions& options, const Context& context, int groups);

}  // namespace eigenbayes::detail
