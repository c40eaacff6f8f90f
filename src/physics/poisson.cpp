#include "physics/poisson.hpp"

#include <cmath>
#include <numeric>

#include "fem/integration.hpp"
#include "fem/poles.hpp"
#include "linalg/floating_solver.hpp"
#include "physics/condensed_poisson.hpp"
#include "physics/conduction.hpp"
#include "physics/uniqueness.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double strictest_tolerance = 1e-14;
/// A gradient only steers a chain, whose moves are then judged by the readings. So it may be this
/// many times less accurate.
constexpr double gradient_leeway = 1000;

/// Each cell's class, or nothing if one has sites of several.
std::vector<int> class_of_each_cell(std::span<const int> site_class, int cells) {
  std::vector<int> classes;
  for (int cell = 0; cell < cells; ++cell) {
    const std::size_t sites = site_class.size() / cells;
    const auto [least, most] = std::ranges::minmax(site_class.subspan(cell * sites, sites));
    if (least != most) return {};
    classes.push_back(least);
  }
  return classes;
}

/// Its sites are one of each class of conduction_sites().
class PoissonMap final : public VectorMap {
 public:
  PoissonMap(const Level& level, Field source, Readout readout, const UnknownField& conductivity)
      : VectorMap(level.mesh(), readout.size()),
        level_(level),
        source_(std::move(source)),
        readout_(std::move(readout)),
        forms_(readout_.form_of_each_reading(level.space)),
        datum_(level.boundary.datum().value_or(0)),
        lift_(level.boundary.values_on({BoundaryKind::dirichlet}, datum_)),
        load_(level.boundary.flux_load(datum_)),
        state_(level.space.size(), 1),
        has_classes_(conductivity.classes) {
    const Space& space = level.space;
    const std::vector<Site> all = conduction_sites(space);
    std::vector<int> classes(all.size());
    std::iota(classes.begin(), classes.end(), 0);
    if (has_classes_) classes = conductivity.classes(all);
    std::vector<Site> sites = one_site_of_each(all, classes);
    Vector centre = values_at(space.mesh(), conductivity.centre, sites);
    add_sites(std::move(sites));
    if (!are_conductivities(centre)) centre.clear();
    conduction_ =
        make_conduction(space, level.family(), level.boundary, classes, std::move(centre));
    if (has_classes_) site_class_ = std::move(classes);

    if (datum_ != 0) offsets_ = forms_ * Vector(space.size(), datum_);
    for (std::size_t row = 0; row < offsets_.size(); ++row) {
      if (readout_.is_point(readout_.readings[row].form)) offsets_[row] = datum_;
    }
    add_scaled(1, load_vector(space, bind(source_, space.mesh().local())), load_);
    if (!space.comm().any(dot(lift_, lift_) > 0)) lift_.clear();
  }

  bool prefers_blocks() const override { return conduction_->takes_blocks(); }
  bool takes_batches() override {
    if (!site_class_.empty()) condense(std::exchange(site_class_, {}));
    return condensed_ || conduction_->takes_batches();
  }

  void evaluate(ConstView unknowns, View readings) override {
    if (unknowns.cols != batch_width || !takes_batches())
      return VectorMap::evaluate(unknowns, readings);
    forget_points();
    solve_states(unknowns, readings);
    if (are_conductivities(unknowns.values())) return;
    const Matrix columns = transposed(unknowns);
    for (int k = 0; k < batch_width; ++k) {
      if (are_conductivities(columns.row(k))) continue;
      for (int row = 0; row < readings.rows; ++row) readings(row, k) = NAN;
    }
  }

  void apply(ConstView changes, View readings) override {
    works_in_blocks() ? perturb(changes, readings) : VectorMap::apply(changes, readings);
  }

  void apply_transposed(ConstView weights, View gradients) override {
    works_in_blocks() ? pull_back(weights, gradients)
                      : VectorMap::apply_transposed(weights, gradients);
  }

  void set_tolerance(double tolerance) override { tolerance_ = tolerance; }
  double cost() const override { return conduction_->cost(); }

  // A given function need not be constant on the classes.
  Vector predict(std::span<const Coefficient> unknowns) override {
    if (!has_classes_) return VectorMap::predict(unknowns);
    PoissonMap exact(level_, source_, readout_, {});
    Vector readings = exact.predict(unknowns);
    state_ = std::move(exact.state_);
    is_state_stale_ = false;
    return readings;
  }

  Baseline baseline() const override { return {.datum = datum_}; }

  States states(ConstView /*changes*/) override {
    if (is_state_stale_) solve_on_nodes(as_column(condensed_->conductivity()));
    return {{state_}};
  }

 private:
  void condense(std::span<const int> site_class) {
    const Space& space = level_.space;
    const SystemFamily& family = level_.family();
    if (!conduction_->takes_blocks() || space.comm().size() > 1 || has_floating_piece(family))
      return;
    const std::vector<int> regions =
        class_of_each_cell(site_class, space.mesh().local().cell_count());
    if (regions.empty()) return;
    Vector transfer(space.pattern().entries());
    level_.boundary.add_transfer(transfer);
    condensed_ = CondensedPoisson::make(
        space,
        {family, *make_conductivity_matrix(space, site_class), transfer, load_, lift_, forms_},
        regions);
  }

  bool works_in_blocks() const { return prefers_blocks() && !has_several_points(); }

  bool evaluate_one(std::span<const double> a, std::span<double> readings) override {
    return !level_.space.comm().any(!are_conductivities(a)) &&
           solve_states(as_column(a), as_writable_column(readings));
  }
  void apply_one(std::span<const double> change, std::span<double> readings) override {
    perturb(as_column(change), as_writable_column(readings));
  }
  void apply_transposed_one(std::span<const double> weights, std::span<double> gradient) override {
    pull_back(as_column(weights), as_writable_column(gradient));
  }

  bool solve_states(ConstView a, View readings) {
    if (condensed_) {
      condensed_->evaluate(a, readings);
      is_state_stale_ = true;
    } else {
      if (!solve_on_nodes(a)) return false;
      forms_.apply(state_, readings);
    }
    if (!offsets_.empty()) add_to_columns(offsets_, readings);
    return true;
  }

  bool solve_on_nodes(ConstView a) {
    is_state_stale_ = false;
    if (!conduction_->set(a)) return false;
    if (state_.cols() != a.cols) state_ = Matrix(state_.rows(), a.cols);
    lift_.empty() ? state_.set_zero() : conduction_->apply_to_lift(a, lift_, state_);
    for (double& value : state_.values()) value = -value;
    add_to_columns(load_, state_);
    conduction_->solve(state_, tolerance_);
    if (!lift_.empty()) add_to_columns(lift_, state_);
    return true;
  }

  // K(a) du = -K(da) u
  void perturb(ConstView changes, View readings) {
    if (condensed_) return condensed_->apply(changes, readings);
    const View loads = reshaped(work_, state_.rows(), changes.cols);
    conduction_->apply(changes, state_, loads);
    conduction_->solve(loads, tolerance_);
    forms_.apply(loads, readings);
    for (double& value : readings.values()) value = -value;
  }

  void pull_back(ConstView weights, View gradients) {
    if (condensed_) return condensed_->apply_transposed(weights, gradients);
    const View adjoints = reshaped(work_, state_.rows(), weights.cols);
    set_zero(adjoints);
    forms_.add_transposed(weights, adjoints);
    for (double& value : adjoints.values()) value = -value;
    level_.space.layout().sum_shared(adjoints);
    conduction_->solve(adjoints, gradient_leeway * tolerance_);
    conduction_->sensitivity(adjoints, state_, gradients);
  }

  const Level& level_;
  Field source_;
  Readout readout_;
  SparseRows forms_;
  double datum_;    ///< the constant from which the state and the lift are measured
  Vector offsets_;  ///< its readings; empty if it is zero
  Vector lift_;     ///< the fixed values; empty if they are all zero
  Vector load_;
  Matrix state_;
  Vector work_;
  bool has_classes_;
  double tolerance_ = strictest_tolerance;
  std::unique_ptr<Conduction> conduction_;
  std::vector<int> site_class_;  ///< until the map has tried to condense their regions
  std::unique_ptr<CondensedPoisson> condensed_;
  bool is_state_stale_ = false;
};

class Poisson final : public Physics {
 public:
  Poisson(Field source, std::string boundary_origin)
      : source_(std::move(source)), boundary_origin_(std::move(boundary_origin)) {}

  PhysicsTraits traits() const override {
    return {
        .name = "poisson",
        .why_blind =
            ", or where nothing flows. Give model.source, a flux, or boundary values that differ"};
  }
  UnknownRole role(int /*unknown*/) const override {
    return {.sign = Sign::positive, .is_material = true};
  }

  std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                 std::span<const UnknownField> unknowns) const override {
    return std::make_unique<PoissonMap>(level, source_, std::move(readout), unknowns[0]);
  }

  std::optional<std::string> key(bool /*forcing*/) const override { return source_.key(); }

  MapFootprint footprint(const Vector& /*times*/) const override {
    return {.has_conductivity_field = true, .takes_batches = true};
  }

  // The harmonic mean in 1D and the geometric in 2D are exact for a log-normal conductivity, and
  // the formula holds to second order in 3D (Landau, Lifshitz and Matheron).
  double averaging_power(int dim) const override { return 1 - 2.0 / dim; }

  Quadrature material_rule(const Space& space) const override {
    return conduction_rule(space.element().cell(), space.degree());
  }

  void validate(const Level& level, std::span<const Site> sites) const override {
    validate_field(level.mesh(), detail::bind(source_, level.mesh().local()), sites);
    require_unique_steady_state(level, boundary_origin_);
  }

 private:
  Field source_;
  std::string boundary_origin_;
};

}  // namespace

std::shared_ptr<const Physics> poisson_physics(Field source, std::string boundary_origin) {
  return std::make_shared<Poisson>(std::move(source), std::move(boundary_origin));
}

}  // namespace eigenbayes::detail
