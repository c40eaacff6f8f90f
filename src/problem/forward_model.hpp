#pragma once

#include "core/random.hpp"
#include "inference/input_map.hpp"
#include "inference/noise.hpp"
#include "problem/discretisation.hpp"
#include "problem/measurements.hpp"
#include "problem/truth.hpp"
#include "problem/unknown.hpp"

namespace eigenbayes::detail {

/// The distinct points at which an unknown itself is read.
struct ReadPoints {
  std::vector<Point> points;
  double least_variance = infinity;  ///< of the noise there, once repeated readings are averaged
};
ReadPoints points_read(const Measurements& data, const UnknownRole& role);
/// Whether a row reads that unknown itself: an initial state at t = 0, or any in a direct reading.
bool reads_itself(const Measurements& data, int row, const UnknownRole& role);

/// This rank's readings of one column of inputs, at which it also linearises the map. Collective.
Vector evaluate_at(ForwardMap& map, std::span<const double> inputs);

/// A physics bound to the sensors on one discretisation, and stepped accurately enough for the
/// data. All calls are collective.
class ForwardModel {
 public:
  struct Setting {
    /// Whose readings are simulated, since the data have no values.
    std::optional<Truth> truth;
    /// Whether they are simulated from the prior instead. A test draw then stands in for the truth.
    bool draws_truth = false;
    /// Whether sigma or the prior's scale is unknown, so that the data may prove far sharper.
    bool has_unknown_scales = false;
    Origins origin;
    Vector numbers;  ///< those at which the physics binds its maps
    bool is_simulation = false;
  };
  /// A simulation has no `unknowns`. All but `setting` must outlive the model.
  ForwardModel(const Physics& equation, const Discretisation& on, const Measurements& readings,
               std::span<const Unknown> of, Setting setting);

  const Physics& physics;
  const Discretisation& discretisation;
  const Measurements& data;
  const std::span<const Unknown> unknowns;
  const std::optional<Truth> truth;
  const Vector numbers;
  const bool is_simulation;

  FieldMap& map() const { return *map_; }
  /// Another map of the same physics and accuracy.
  std::unique_ptr<FieldMap> bind(const Level& level, Readout readout) const;
  /// One on its own level for numbers that are reported, which may be forecasts.
  std::unique_ptr<FieldMap> bind_answers(Readout readout) const;
  /// The same as bind() for other descriptions of the unknowns.
  std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                 std::vector<UnknownField> fields) const;
  std::vector<Coefficient> centres() const;
  /// A map's readings of those.
  Vector central_readings(FieldMap& map) const;
  /// Whether it has an offset, and the rest of its readings is linear.
  bool has_offset() const { return physics.traits().is_linear && !is_simulation; }
  Readout sensors() const;
  Noise noise() const;
  /// A block of standard normal combinations of the whitened readings, as weights on this rank's
  /// readings. They do not depend on the ranks.
  Matrix random_combinations(Purpose purpose, int round, int width) const;
  /// From z to a map's inputs.
  InputMap inputs_of(const FieldMap& map, Use use) const;
  /// The unknowns' coordinates, for a field on which to try a discretisation.
  Vector test_draw(int number) const;
  /// A map's readings of the truth, which it must be able to solve for.
  Vector predict_truth(FieldMap& map, const Truth& values) const;

  /// The factor that gives this rank's readings of a test draw the signal's spread, up to `most`.
  double scale_to_signal(Vector readings, double most) const;
  bool has_unknown_scales() const { return has_unknown_scales_; }

  /// This rank's readings of the truth, if there is one.
  const Vector& true_readings() const { return true_readings_; }
  /// The data or the truth's readings, less the offset.
  const Vector& signal() const { return signal_; }

  // The rest is for a linear physics.

  /// This rank's readings of the unknowns' centres.
  const Vector& offset() const { return offset_; }
  /// A block of the first test draws less the centres, as a map's inputs. A continuous field's are
  /// the same function for every level.
  Matrix draws_for(const FieldMap& map) const;
  /// How much larger than the prior's draws the data show the field to be; at least 1.
  double amplification() const { return amplitude_ / prior_sd_; }
  /// The time-stepping error that the readings can bear.
  double step_tolerance() const;
  /// A response of a prior draw, in units of the noise, that is too small to matter.
  double negligible_response() const;

 private:
  Matrix draws_at(int number, std::span<const Site> sites) const;
  void draw_on_nodes();
  double size_of_draws() const;

  bool has_unknown_scales_;
  Origins origin_;
  double prior_sd_ = 0;
  double amplitude_ = 0;
  std::vector<Matrix> nodal_draws_;  ///< of each unknown on the body
  std::unique_ptr<FieldMap> map_;
  Vector offset_;
  Vector true_readings_;
  Vector signal_;
};

}  // namespace eigenbayes::detail
