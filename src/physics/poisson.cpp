#include "physics/poisson.hpp"

#include <cmath>
#include <numeric>

#include "fem/integration.hpp"
#include "fem/poles.hpp"
#include "physics/conduction.hpp"
#include "physics/uniqueness.hpp"

namespace eigenbayes::detail {
namespace {

/// Beyond this range, products of two conductivities overflow.
constexpr double least_conductivity = 1e-150;
constexpr double most_conductivity = 1e150;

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
        state_(level.space.size()),
        work_(level.space.size()),
        has_classes_(conductivity.classes) {
    const Space& space = level.space;
    const std::vector<Site> all = conduction_sites(space);
    std::vector<int> classes(all.size());
    std::iota(classes.begin(), classes.end(), 0);
    if (has_classes_) classes = conductivity.classes(all);
    std::vector<Site> sites;
    for (std::size_t s = 0; s < all.size(); ++s) {
      if (classes[s] == std::ssize(sites)) sites.push_back(all[s]);
    }
    add_sites(std::move(sites));
    conduction_ = make_conduction(space, level.family(), level.boundary, classes);

    if (datum_ != 0) offsets_ = forms_ * Vector(space.size(), datum_);
    for (std::size_t row = 0; row < offsets_.size(); ++row) {
      if (readout_.is_point(readout_.readings[row].form)) offsets_[row] = datum_;
    }
    add_scaled(1, load_vector(space, bind(source_, space.mesh().local())), load_);
    if (!space.comm().any(dot(lift_, lift_) > 0)) {
      lift_.clear();
      return;
    }
    Vector transfer(space.pattern().entries());
    level.boundary.add_transfer(transfer);
    add_scaled(-1, level.family().multiply(transfer, lift_), load_);
  }

  double cost() const override { return conduction_->cost(); }

  // A given function need not be constant on the classes.
  Vector predict(std::span<const Coefficient> unknowns) override {
    if (!has_classes_) return VectorMap::predict(unknowns);
    PoissonMap exact(level_, source_, readout_, {});
    Vector readings = exact.predict(unknowns);
    state_ = std::move(exact.state_);
    return readings;
  }

  Baseline baseline() const override { return {.datum = datum_}; }

  States states(ConstView /*changes*/) override { return {{Matrix(as_column(state_))}}; }

 private:
  bool evaluate_one(std::span<const double> a, std::span<double> readings) override {
    const bool in_range = kernels().all_within(a.data(), static_cast<int>(a.size()),
                                               least_conductivity, most_conductivity);
    if (level_.space.comm().any(!in_range) || !conduction_->set(a)) return false;
    state_ = load_;
    if (!lift_.empty()) {
      conduction_->apply(a, lift_, work_);
      add_scaled(-1, work_, state_);
    }
    conduction_->solve(state_);
    add_scaled(1, lift_, state_);
    forms_.apply(as_column(state_), as_writable_column(readings));
    if (!offsets_.empty()) add_scaled(1, offsets_, readings);
    return true;
  }

  // K(a) du = -K(da) u
  void apply_one(std::span<const double> change, std::span<double> readings) override {
    conduction_->apply(change, state_, work_);
    conduction_->solve(work_);
    forms_.apply(as_column(work_), as_writable_column(readings));
    for (double& value : readings) value = -value;
  }

  void apply_transposed_one(std::span<const double> weights, std::span<double> gradient) override {
    std::ranges::fill(work_, 0.0);
    for (int i = 0; i < forms_.rows(); ++i) forms_.add_row(i, -weights[i], work_);
    level_.space.layout().sum_shared(as_writable_column(work_));
    conduction_->solve(work_);
    conduction_->sensitivity(work_, state_, gradient);
  }

  const Level& level_;
  Field source_;
  Readout readout_;
  SparseRows forms_;
  double datum_;    ///< the constant from which the state and the lift are measured
  Vector offsets_;  ///< its readings; empty if it is zero
  Vector lift_;     ///< the fixed values; empty if they are all zero
  Vector load_;
  Vector state_;
  Vector work_;
  bool has_classes_;
  std::unique_ptr<Conduction> conduction_;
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
    return {.has_conductivity_field = true};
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
