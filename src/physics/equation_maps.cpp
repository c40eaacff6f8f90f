#include "physics/equation_maps.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// What the two maps share.
template <class Base>
class EquationMap : public Base {
 public:
  EquationMap(const Level& level, StatedEquation stated, Readout readout,
              std::span<const UnknownField> unknowns)
      : Base(level.mesh(), readout.size()),
        has_time_(stated.equation->options.has_time),
        equation_(level, std::move(stated), std::move(readout), unknowns) {
    for (const auto& [sites, pointwise] : equation_.sites()) this->add_sites(sites, pointwise);
  }

  double cost() const override { return equation_.cost(); }
  bool set_numbers(std::span<const double> values) override {
    return equation_.set_numbers(values);
  }
  Vector predict(std::span<const Coefficient> unknowns) override {
    return equation_.predict(unknowns);
  }
  Baseline baseline() const override { return {.datum = equation_.datum()}; }
  void set_tolerance(double tolerance) override { equation_.set_tolerance(tolerance); }
  void expect_columns(int count) override { equation_.expect_columns(count); }
  std::optional<FieldMap::TimeStepping> time_stepping() override {
    return has_time_ ? std::optional(equation_.time_stepping()) : std::nullopt;
  }
  FieldMap::States states(ConstView changes) override { return equation_.states(changes); }

 protected:
  bool has_time_;
  DiscreteEquation equation_;
};

class LinearMap final : public EquationMap<FieldMap> {
 public:
  using EquationMap::EquationMap;

  void evaluate(ConstView unknowns, View readings) override {
    apply(equation_.changes_of(unknowns), readings);
    add_to_columns(equation_.response().offset(), readings);
    equation_.add_datum(readings);
  }
  void apply(ConstView changes, View readings) override {
    set_zero(readings);
    equation_.response().add(changes, readings);
  }
  void apply_transposed(ConstView weights, View gradients) override {
    set_zero(gradients);
    equation_.response().add_transposed(weights, gradients);
  }
  LagModel lag_model() override { return equation_.response().lag_model(); }
  bool wants_reduced_basis() override { return equation_.wants_reduced_basis(); }
  bool enrich_reduced_basis() override { return equation_.enrich_reduced_basis(); }
  bool use_reduced_basis(bool wanted) override { return equation_.use_reduced_basis(wanted); }
};

/// Differentiates each solve y = A^-1 b of the time-stepping, as A dy = db - K(da) y. So the
/// adjoint is exact for the discrete readings, and costs one more pass.
class ConductivityMap final : public EquationMap<VectorMap> {
 public:
  using EquationMap::EquationMap;

 private:
  bool evaluate_one(std::span<const double> unknowns, std::span<double> readings) override {
    if (!equation_.set_conductivity(unknowns)) return false;
    trace_ = equation_.response().trace(equation_.changes_of(as_column(unknowns)).values());
    std::ranges::copy(trace_.readings, readings.begin());
    equation_.add_datum(as_writable_column(readings));
    return true;
  }

  void apply_one(std::span<const double> change, std::span<double> readings) override {
    const View result = as_writable_column(readings);
    set_zero(result);
    Response& response = equation_.response();
    response.add(as_column(change), result);
    Vector of_conductivity = equation_.matrices().conductivity_slopes();
    scale_rows(as_writable_column(of_conductivity),
               equation_.conductivity_inputs().in(as_column(change)).values());
    Matrix flux(trace_.solutions[0].rows(), width());
    const Pencil::Add perturb = [&](int k, Matrix& load) {
      equation_.matrices().conductivity_matrix().apply(as_column(of_conductivity),
                                                       trace_.solutions[k], flux);
      equation_.layout().sum_shared(flux);
      add_scaled(-1, flux.values(), load.values());
    };
    const Matrix moments = response.reader().moments({}, width(), {.perturb = perturb});
    for (int d = 0; d < std::ssize(trace_.tables); ++d)
      response.reader().add_readings(trace_.tables[d], trace_.experiments[d],
                                     moments.view().col_range(d, 1), result);
  }

  void apply_transposed_one(std::span<const double> weights, std::span<double> gradient) override {
    std::ranges::fill(gradient, 0.0);
    Response& response = equation_.response();
    response.add_transposed(as_column(weights), as_writable_column(gradient));
    Matrix moments = response.reader().no_moments(width());
    for (int d = 0; d < std::ssize(trace_.tables); ++d) {
      response.reader().add_transposed(trace_.tables[d], trace_.experiments[d], as_column(weights),
                                       moments.view().col_range(d, 1));
    }
    const View mine = equation_.conductivity_inputs().in(as_writable_column(gradient));
    Vector part(mine.rows);
    response.reader().moments_transposed(moments, [&](int k, const Matrix& adjoint) {
      equation_.matrices().conductivity_matrix().sensitivity(adjoint, trace_.solutions[k],
                                                             as_writable_column(part));
      add_scaled(-1, part, mine.values());
    });
    scale_rows(mine, equation_.matrices().conductivity_slopes());
  }

  int width() const { return trace_.solutions[0].cols(); }

  Response::Trace trace_;
};

}  // namespace

std::unique_ptr<FieldMap> make_equation_map(const Level& level, StatedEquation stated,
                                            Readout readout,
                                            std::span<const UnknownField> unknowns) {
  if (stated.equation->unknown_conductivity())
    return std::make_unique<ConductivityMap>(level, std::move(stated), std::move(readout),
                                             unknowns);
  return std::make_unique<LinearMap>(level, std::move(stated), std::move(readout), unknowns);
}

}  // namespace eigenbayes::detail
