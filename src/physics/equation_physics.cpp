#include "physics/equation_physics.hpp"

#include "core/error.hpp"
#include "fem/integration.hpp"
#include "fem/poles.hpp"
#include "physics/harmonic_extension.hpp"
#include "physics/uniqueness.hpp"

namespace eigenbayes::detail {
namespace {

class EquationPhysics final : public Physics {
 public:
  explicit EquationPhysics(StatedEquation stated)
      : stated_(std::move(stated)), equation_(*stated_.equation), options_(equation_.options) {}

  PhysicsTraits traits() const override {
    const auto undoes_a_link = [](const Experiment& one) {
      return one.direct && one.direct->link != Link::identity;
    };
    return {.name = options_.has_time ? "heat" : "poisson",
            .is_linear = !equation_.unknown_conductivity() &&
                         std::ranges::none_of(options_.experiments, undoes_a_link),
            .has_time = options_.has_time,
            .why_blind = ", or where the model has no source, flux or difference in temperature",
            .states_its_unknowns = true,
            .has_flow = equation_.has_flow(),
            .spreads_evenly = !equation_.has_flow() &&
                              (!options_.conductivity || options_.conductivity->is_scalar())};
  }

  UnknownRole role(int unknown) const override {
    const auto& conductivity = equation_.unknown_conductivity();
    const bool is_material = conductivity && conductivity->unknown == unknown;
    UnknownRole role{is_material ? Sign::positive : Sign::any,
                     equation_.stands_in(unknown, Equation::Place::initial), is_material};
    for (int k = 0; k < std::ssize(options_.experiments); ++k) {
      const auto& direct = options_.experiments[k].direct;
      if (direct && direct->unknown == unknown) role.read_by.push_back(k);
    }
    return role;
  }

  std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                 std::span<const UnknownField> unknowns) const override {
    return make_experiment_map(level, stated_, std::move(readout), unknowns);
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
        last > 0 ? RationalRule::choose_poles(first, last, usual_tolerance).size() : 0;
    // An L U factor is twice as large.
    return {.factorisations = (static_cast<int>(poles) + 1) * (equation_.has_flow() ? 2 : 1) *
                              static_cast<int>(distinct_operators().size()),
            .has_conductivity_field = equation_.unknown_conductivity().has_value(),
            .is_symmetric = !equation_.has_flow()};
  }

  void validate(const Level& level, std::span<const Site> sites) const override {
    const Mesh& mesh = level.mesh().local();
    validate_axes(level.mesh());
    std::vector<Coefficient> fields = materials(mesh);
    fields.push_back(bound(options_.capacity, mesh, Sign::positive));
    fields.push_back(bound(options_.reaction, mesh, Sign::non_negative));
    std::ranges::move(velocity(mesh), std::back_inserter(fields));
    for (const Equation::Term& term : equation_.terms()) {
      Field shape = term.shape;
      if (equation_.uses_time(term.part_of(shape)) || term.place == Equation::Place::point)
        continue;
      // A boundary's values need not exist inside.
      if (term.place == Equation::Place::boundary) {
        require_integrable(level.mesh(), bound(shape, mesh, Sign::any),
                           equation_.experiment_of(term).boundary, term.part);
      } else {
        fields.push_back(bound(shape, mesh, Sign::any));
      }
    }
    for (const Coefficient& field : fields) validate_field(level.mesh(), field, sites);
    for (const Coefficient& material : materials(mesh))
      require_finite_resistance(level.mesh(), material);
    if (const auto& unknown = equation_.unknown_conductivity();
        !unknown || !unknown->slope.is_scalar()) {
      const TensorCoefficient tensor =
          conductivity_at(equation_, stated_.numbers, Coefficient::constant(1), mesh);
      level.space.comm().together([&] {
        for (const Site& site : sites) tensor(site);
      });
    }
    if (!options_.starts_steady || !options_.reaction.is_zero()) return;
    for (const int experiment : distinct_operators()) {
      const BoundaryOptions& boundary = options_.experiments[experiment].boundary;
      const bool is_own = boundary.key(false) == options_.experiments[0].boundary.key(false);
      require_unique_steady_state(
          is_own ? level : *level.under(boundary_at_start(stated_, {}, experiment)),
          boundary.origin);
    }
  }

  std::vector<PlacedSource> point_sources() const override {
    std::vector<PlacedSource> all;
    for (int k = 0; const Experiment& experiment : options_.experiments) {
      for (const PointSource& source : experiment.points) {
        if (source.strength.is_zero() || experiment.direct) continue;
        all.push_back({equation_.at(source, stated_.numbers), k, experiment.name,
                       k == options_.shown, equation_.moves(source), source.origin});
      }
      ++k;
    }
    return all;
  }

  std::vector<Coefficient> velocity(const Mesh& mesh) const override {
    std::vector<Coefficient> all;
    all.reserve(options_.velocity.size());
    for (const Field& along : options_.velocity) all.push_back(bound(along, mesh, Sign::any));
    return all;
  }

  Coefficient default_mean(const Level& level, Link link) const override {
    if (options_.initial || options_.starts_steady) return Coefficient::constant(0);
    return harmonic_extension(level.space, level.boundary, level.solver(), link);
  }

  double averaging_power(int dim) const override { return 1 - 2.0 / dim; }

  std::vector<Coefficient> materials(const Mesh& mesh) const override {
    if (equation_.unknown_conductivity()) return {};
    std::vector<Coefficient> diagonal;
    for (const Tensor::Entry& entry : options_.conductivity.value().entries) {
      if (entry.is_diagonal()) diagonal.push_back(bound(entry.field, mesh, Sign::positive));
    }
    return diagonal;
  }

  Quadrature material_rule(const Space& space) const override {
    return equation_.unknown_conductivity()
               ? conduction_rule(space.element().cell(), space.degree())
               : assembly_rule(space);
  }

  std::optional<Coefficient> diffusivity(const Mesh& mesh) const override {
    if (!options_.has_time || equation_.unknown_conductivity()) return std::nullopt;
    const Coefficient capacity = bound(options_.capacity, mesh, Sign::positive);
    if (options_.conductivity.value().is_scalar()) return materials(mesh)[0] / capacity;
    // The geometric mean of the principal values has as many slow modes.
    const auto mean = [tensor = conductivity_at(equation_, stated_.numbers, {}, mesh),
                       dim = mesh.dim()](const Site& site) {
      const Frame matrix = tensor(site);
      return std::pow(matrix.determinant() / std::pow(matrix.columns[0][0], 3 - dim), 1.0 / dim);
    };
    return Coefficient{mean} / capacity;
  }

 private:
  /// One of the experiments that are read for each kind of matrix.
  std::vector<int> distinct_operators() const {
    std::map<std::string, int> by_key;
    for (int k = 1; k < std::ssize(options_.experiments); ++k) {
      if (!options_.experiments[k].direct)
        by_key.emplace(options_.experiments[k].boundary.key(false), k);
    }
    std::vector<int> numbers;
    numbers.reserve(by_key.size());
    for (const auto& [key, number] : by_key) numbers.push_back(number);
    return numbers.empty() ? std::vector{0} : numbers;
  }

  void validate_axes(const DistributedMesh& mesh) const {
    const auto require = [&](std::size_t axes, const std::string& origin) {
      if (std::cmp_equal(axes, mesh.dim())) return;
      refuse("{} has {} {}, and the mesh has {} {}. Give one for each axis.", origin, axes,
             axes == 1 ? "entry" : "entries", mesh.dim(), mesh.dim() == 1 ? "axis" : "axes");
    };
    if (options_.conductivity && !options_.conductivity->is_scalar())
      require(options_.conductivity->axes, options_.conductivity->origin);
    if (equation_.has_flow()) require(options_.velocity.size(), options_.velocity[0].origin);
    std::optional<Locator> locator;
    for (const Experiment& experiment : options_.experiments) {
      for (const PointSource& source : experiment.points) {
        require(source.at.size(), source.origin);
        if (!locator) locator.emplace(mesh);
        locate_source(*locator, mesh, equation_.at(source, stated_.numbers), source);
      }
    }
  }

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

}  // namespace eigenbayes::detail
