#include "physics/heat.hpp"

#include <cmath>

#include "fem/field_rule.hpp"
#include "fem/integration.hpp"
#include "fem/poles.hpp"
#include "physics/harmonic_extension.hpp"
#include "physics/heat_flow.hpp"

namespace eigenbayes::detail {
namespace {

/// Its sites are those of a FieldRule, followed by the points that are read at t = 0.
class HeatMap final : public FieldMap {
 public:
  HeatMap(const Level& level, const HeatOptions& options, Readout readout,
          const UnknownField& initial)
      : FieldMap(level.mesh(), readout.size()),
        equation_(level.space, level.family(), level.boundary, options),
        readout_(std::move(readout)),
        rule_(level.space, initial.is_continuous),
        loads_(rule_, equation_.capacity, equation_.mass),
        centre_(initial.centre),
        last_(initial.centre) {
    std::vector<Site> sites = rule_.sites();
    for (int row = 0; row < readout_.size(); ++row) {
      const auto [form, time] = readout_.readings[row];
      if (time > 0) continue;
      initial_rows_.push_back(row);
      if (readout_.is_point(form)) {
        initial_forms_.add(static_cast<int>(sites.size()), 1);
        sites.push_back(readout_.points[form]);
      } else {
        const Vector weights = rule_.weights_for(readout_.weight_of(form));
        for (int s = 0; s < std::ssize(weights); ++s) initial_forms_.add(s, weights[s]);
      }
      initial_forms_.end_row();
    }
    const auto points = static_cast<int>(sites.size() - rule_.sites().size());
    add_sites(std::move(sites), points);
  }

  void evaluate(ConstView unknowns, View readings) override {
    last_ = centre_;
    Matrix changes(unknowns);
    add_to_columns(sample({&centre_, 1}), changes, -1);
    apply(changes, readings);
    if (!offset_) offset_ = predict({&centre_, 1});
    add_to_columns(*offset_, readings);
  }

  void apply(ConstView changes, View readings) override {
    flow().respond(loads_.of(on_rule(changes)), readings);
    Matrix initial(initial_forms_.rows(), changes.cols);
    initial_forms_.apply(changes, initial);
    for (int k = 0; k < initial.rows(); ++k)
      add_scaled(1, initial.row(k), readings.row(initial_rows_[k]));
  }

  void apply_transposed(ConstView weights, View gradients) override {
    set_zero(gradients);
    copy(loads_.transposed(flow().respond_transposed(weights)), gradients);
    Matrix initial(initial_forms_.rows(), weights.cols);
    for (int k = 0; k < initial.rows(); ++k)
      add_scaled(1, weights.row(initial_rows_[k]), initial.row(k));
    initial_forms_.add_transposed(initial, gradients);
  }

  double cost() const override { return equation_.family.factorisation_cost(); }

  Vector predict(std::span<const Coefficient> unknowns) override {
    const Coefficient& initial = last_ = unknowns[0];
    if (initial.is_zero && !equation_.is_forced) return Vector(outputs());
    Vector values = flow().predict(initial);
    baseline_ = flow().baseline();
    const Space& space = equation_.space;
    const std::span<const Site> points = std::span(sites(0)).subspan(rule_.sites().size());
    const Vector at_points = values_at(space.mesh(), initial, points);
    auto next = at_points.begin();
    for (const int row : initial_rows_) {
      const int form = readout_.readings[row].form;
      // The ranks' parts of an integral are summed later.
      values[row] = readout_.is_point(form)
                        ? *next++
                        : integral(space, readout_.weight_of(form) * initial) / space.comm().size();
    }
    return values;
  }

  Baseline baseline() const override { return baseline_; }

  void set_tolerance(double tolerance) override {
    if (std::exchange(tolerance_, tolerance) != tolerance) flow_.reset();
  }

  void expect_columns(int count) override { flow().expect_columns(count); }

  std::optional<TimeStepping> time_stepping() override {
    return TimeStepping{flow().solves_per_column(), flow().error_bound()};
  }

  States states(ConstView changes) override {
    States result{.weight = equation_.conductivity};
    const Matrix loads = changes.cols > 0 ? loads_.of(on_rule(changes)) : Matrix();
    for (const double time : flow().typical_times()) {
      Matrix& block = result.blocks.emplace_back(equation_.space.size(), 1 + changes.cols);
      block.set_column(0, flow().state_at(last_, time));
      if (changes.cols > 0)
        copy(flow().evolve(loads, time), block.view().col_range(1, changes.cols));
      // Times the time, energy has the units of a squared temperature at every stage of the decay.
      for (double& value : block.values()) value *= std::sqrt(time);
    }
    return result;
  }

 private:
  ConstView on_rule(ConstView inputs) const {
    return inputs.row_range(0, static_cast<int>(rule_.sites().size()));
  }
  HeatFlow& flow() { return flow_ ? *flow_ : flow_.emplace(equation_, readout_, tolerance_); }

  HeatEquation equation_;
  Readout readout_;
  FieldRule rule_;
  FieldRule::Loads loads_;
  Coefficient centre_;
  Coefficient last_;
  std::vector<int> initial_rows_;  ///< the readings at t = 0
  SparseRows initial_forms_;       ///< each of those, from the inputs
  double tolerance_ = 0;
  Baseline baseline_;
  std::optional<HeatFlow> flow_;
  std::optional<Vector> offset_;  ///< the centre's readings
};

class Heat final : public Physics {
 public:
  explicit Heat(HeatOptions options) : options_(std::move(options)) {}

  PhysicsTraits traits() const override {
    return {.name = "heat", .is_linear = true, .has_time = true};
  }
  UnknownRole role(int /*unknown*/) const override { return {.is_initial = true}; }

  std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                 std::span<const UnknownField> unknowns) const override {
    return std::make_unique<HeatMap>(level, options_, std::move(readout), unknowns[0]);
  }

  std::optional<std::string> key(bool forcing) const override {
    return options_.conductivity.key() + options_.capacity.key() +
           (forcing ? options_.source.key() : "");
  }

  MapFootprint footprint(const Vector& times) const override {
    return {.factorisations = std::max(1, static_cast<int>(time_windows(times).size()))};
  }

  void validate(const Level& level, std::span<const Site> sites) const override {
    const Mesh& mesh = level.mesh().local();
    for (const Coefficient& field :
         {conductivity(mesh), capacity(mesh), detail::bind(options_.source, mesh)})
      validate_field(level.mesh(), field, sites);
    require_finite_resistance(level.mesh(), conductivity(mesh));
  }

  Coefficient default_mean(const Level& level, Link link) const override {
    return harmonic_extension(level.space, level.boundary, level.solver(), link);
  }

  std::vector<Coefficient> materials(const Mesh& mesh) const override {
    return {conductivity(mesh)};
  }

  std::optional<Coefficient> diffusivity(const Mesh& mesh) const override {
    return conductivity(mesh) / capacity(mesh);
  }

 private:
  Coefficient conductivity(const Mesh& mesh) const {
    return detail::bind(options_.conductivity, mesh, Sign::positive);
  }
  Coefficient capacity(const Mesh& mesh) const {
    return detail::bind(options_.capacity, mesh, Sign::positive);
  }

  HeatOptions options_;
};

}  // namespace

std::shared_ptr<const Physics> heat_physics(HeatOptions options) {
  return std::make_shared<Heat>(std::move(options));
}

}  // namespace eigenbayes::detail
