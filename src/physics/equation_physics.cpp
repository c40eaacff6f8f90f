#include "physics/equation_physics.hpp"

#include "fem/integration.hpp"
#include "fem/poles.hpp"
#include "physics/equation_maps.hpp"
#include "physics/harmonic_extension.hpp"
#include "physics/uniqueness.hpp"

namespace eigenbayes::detail {
namespace {

class EquationPhysics final : public Physics {
 public:
  explicit EquationPhysics(StatedEquation stated)
      : stated_(std::move(stated)), equation_(*stated_.equation), options_(equation_.options) {}

  PhysicsTraits traits() const override {
    return {.name = options_.has_time ? "heat" : "poisson",
            .is_linear = !equation_.unknown_conductivity(),
            .has_time = options_.has_time,
            .why_blind = ", or where the model has no source, flux or difference in temperature",
            .states_its_unknowns = true};
  }

  UnknownRole role(int unknown) const override {
    const auto& conductivity = equation_.unknown_conductivity();
    if (conductivity && conductivity->unknown == unknown)
      return {.sign = Sign::positive, .is_material = true};
    return {.is_initial = equation_.stands_in(unknown, Equation::Place::initial)};
  }

  std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                 std::span<const UnknownField> unknowns) const override {
    return make_equation_map(level, stated_, std::move(readout), unknowns);
  }

  MapFootprint footprint(const Vector& times) const override {
    double first = infinity;
    double last = 0;
    for (const double t : times) {
      if (t > 0) first = std::min(first, t);
      last = std::max(last, t);
    }
    // A jump may call for one pole more than the times do.
    constexpr double usual_tolerance = 1e-8;
    const auto poles =
        last > 0 ? RationalRule(first, last, usual_tolerance, false).poles().size() : 0;
    return {.factorisations = static_cast<int>(poles) + 1,
            .has_conductivity_field = equation_.unknown_conductivity().has_value()};
  }

  void validate(const Level& level, std::span<const Site> sites) const override {
    const Mesh& mesh = level.mesh().local();
    std::vector<Coefficient> fields = materials(mesh);
    fields.push_back(bound(options_.capacity, mesh, Sign::positive));
    fields.push_back(bound(options_.reaction, mesh, Sign::non_negative));
    for (const Equation::Term& term : equation_.terms()) {
      Field shape = term.shape;
      if (equation_.uses_time(term.part_of(shape))) continue;
      // A boundary's values need not exist inside.
      if (term.place == Equation::Place::boundary) {
        require_integrable(level.mesh(), bound(shape, mesh, Sign::any), options_.boundary,
                           term.part);
      } else {
        fields.push_back(bound(shape, mesh, Sign::any));
      }
    }
    for (const Coefficient& field : fields) validate_field(level.mesh(), field, sites);
    for (const Coefficient& material : materials(mesh))
      require_finite_resistance(level.mesh(), material);
    if (options_.starts_steady && options_.reaction.is_zero())
      require_unique_steady_state(level, options_.boundary.origin);
  }

  Coefficient default_mean(const Level& level, Link link) const override {
    if (options_.initial || options_.starts_steady) return Coefficient::constant(0);
    return harmonic_extension(level.space, level.boundary, level.solver(), link);
  }

  double averaging_power(int dim) const override { return 1 - 2.0 / dim; }

  std::vector<Coefficient> materials(const Mesh& mesh) const override {
    if (equation_.unknown_conductivity()) return {};
    return {bound(options_.conductivity.value(), mesh, Sign::positive)};
  }

  Quadrature material_rule(const Space& space) const override {
    return equation_.unknown_conductivity()
               ? conduction_rule(space.element().cell(), space.degree())
               : assembly_rule(space);
  }

  std::optional<Coefficient> diffusivity(const Mesh& mesh) const override {
    if (!options_.has_time || equation_.unknown_conductivity()) return std::nullopt;
    return materials(mesh)[0] / bound(options_.capacity, mesh, Sign::positive);
  }

 private:
  Coefficient bound(const Field& field, const Mesh& mesh, Sign sign) const {
    return detail::bind(equation_.at(field, stated_.numbers), mesh, sign);
  }

  StatedEquation stated_;
  const Equation& equation_;
  const EquationOptions& options_;
};

}  // namespace

std::shared_ptr<const Physics> equation_physics(StatedEquation stated) {
  return std::make_shared<EquationPhysics>(std::move(stated));
}

BoundaryOptions boundary_at_start(const StatedEquation& stated, std::span<const double> unknowns) {
  const Equation& equation = *stated.equation;
  const TimeFunctions functions(equation, *stated.histories, {}, 0);
  BoundaryOptions boundary = equation.options.boundary;
  for (BoundaryCondition& condition : boundary.conditions) {
    condition.transfer = equation.at(condition.transfer, stated.numbers);
    condition.value = condition.value.transformed([&](Expression value) {
      if (condition.kind == BoundaryKind::neumann) return Expression(0);
      for (std::size_t k = 0; k < unknowns.size(); ++k)
        value = value.with(equation.options.unknowns[k].name, unknowns[k]);
      return functions.at(equation.at(value, stated.numbers), 0);
    });
  }
  return boundary;
}

}  // namespace eigenbayes::detail
