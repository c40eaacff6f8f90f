#pragma once

#include "inference/posterior.hpp"
#include "inference/recorder.hpp"
#include "problem/functionals.hpp"
#include "problem/likelihoods.hpp"

namespace eigenbayes::detail {

/// An unknown at a list of points.
struct PointsOutput {
  std::vector<Point> points;
  std::vector<int> outside;  ///< the positions of those that the mesh lacks
  Quantity field;
  Vector truth;  ///< at all the points, if there is one
};

/// An unknown on the whole body: at this rank's nodes, and if it jumps also at each cell's Gauss
/// points.
struct BodyOutput {
  std::vector<Site> sites;
  Quantity field;
};

/// An unknown field after the first.
struct FurtherField {
  std::string name;
  BodyOutput body;
  std::optional<PointsOutput> probes;
  std::optional<Coefficient> truth;
};

/// An unknown history at some times.
struct HistoryOutput {
  std::string name;
  Vector times;
  std::vector<int> listed;  ///< the positions of those that go into the table
  Quantity values;
  Vector truth;
};

/// The state at some points, time after time. Every rank has all its entries.
struct StateOutput {
  Vector times;
  std::vector<Point> points;  ///< empty for all the nodes, in their global order
  Quantity state;
  Vector truth;
  Vector mesh_error;  ///< an estimate for each entry, where there is one
};

/// A functional that takes an extreme. Its quantity has the value, and then the place.
struct ExtremeOutput {
  using AtPlace = std::function<double(const Point& place)>;
  using Correction = std::function<double(const Point& place, std::span<const double> z)>;

  int entry;  ///< among the functionals
  int draws;  ///< that a method without chains makes
  int pool;   ///< the draws of the remainder from which those are mixed, if there is one
  Link link;
  // These are collective, and may be absent.
  AtPlace unresolved_rise;      ///< of the latent value, by the detail between nodes or knots
  Correction mesh_correction;   ///< what elements of one more degree add to a state
  std::optional<Quantity> map;  ///< what is searched, with the limit at every entry
};

struct FieldError {
  double l2 = 0;
  double truth_norm = 0;
};

/// The distance from the truth, as a function of one quantity's posterior mean. That is the body,
/// except that brief outputs may use the coefficients.
struct ErrorOutput {
  const Quantity* of;
  std::function<double(const Vector& mean)> distance;  ///< collective
  double truth_norm;

  FieldError from_mean(const Vector& mean) const { return {distance(mean), truth_norm}; }
};

/// What is asked of a posterior. Whatever is absent is not wanted.
struct Outputs {
  /// The first coefficients, as users see them, and how many of them chains must converge for.
  Quantity coefficients;
  int monitored = 0;
  int monitored_spacing = 1;
  /// What the first coordinates are multiplied by to give those, if they are multiples.
  Vector coefficient_scales;

  Functionals functionals;
  std::vector<ExtremeOutput> extremes;
  std::optional<PointsOutput> probes;
  std::optional<PointsOutput> sections;
  std::optional<BodyOutput> body;
  std::vector<FurtherField> further_fields;
  std::vector<HistoryOutput> histories;
  std::optional<StateOutput> states, state_maps;
  std::vector<Number> numbers;  ///< the priors of the functionals' entries of that kind
  /// An unknown that is a plain list of numbers, unless the coefficients are all of it.
  std::optional<Quantity> list;
  std::optional<ReadingsQuantity> readings;
  /// If given, it stands in for their posterior mean, and chains do not record them.
  std::function<Vector(const Posterior&)> mean_readings;
  std::optional<ErrorOutput> error;
  /// Whether only the summary and the probes are wanted, as of a study's replicates.
  bool is_brief = false;

  /// What chains must keep to answer all this. Checkpoints depend on the order.
  Recording recording() const;
};

// Each is collective over the whole grid, and its result refers to the unknown.

/// A space's owned nodes, in their global order. It does not communicate.
Partition node_entries(const Space& space);
PointsOutput at_points(const Unknown& unknown, std::vector<Point> points, const Located& located,
                       const std::optional<Coefficient>& truth, Use use);
BodyOutput on_body(const Unknown& unknown, Use use, SiteList::Remainder remainder);
/// Sets `coefficients`, and `error` if there is a truth, for the first unknown of a z of this
/// `dimension`. `outputs` must have its body, and not move.
void add_coefficients_and_error(Outputs& outputs, const Unknown& unknown, int dimension,
                                const std::optional<Coefficient>& truth, const Comm& world);

}  // namespace eigenbayes::detail
