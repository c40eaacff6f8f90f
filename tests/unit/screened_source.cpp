// A whole new physics in one file: find the source f in
//
//   -div grad u + screening u = f
//
// from readings of u. A case chooses it with `kind = "screened_source"` under [model].

#include "config/physics_kinds.hpp"
#include "core/error.hpp"
#include "fem/assembly.hpp"
#include "fem/field_rule.hpp"

namespace eigenbayes::detail {
namespace {

/// With A = K + screening M and the readout's forms R, the readings are offset + R A^-1 M f.
class ScreenedSourceMap final : public FieldMap {
 public:
  ScreenedSourceMap(const Level& level, double screening, const Readout& readout,
                    const UnknownField& source)
      : FieldMap(level.mesh(), readout.size()),
        family_(level.family()),
        solver_(family_.make_solver()),
        forms_(readout.form_of_each_reading(level.space)),
        mass_(assemble(level.space, Form::mass, Coefficient::constant(1))),
        rule_(level.space, source.is_continuous),
        loads_(rule_, Coefficient::constant(1), mass_) {
    add_sites(rule_.sites());

    Vector matrix = assemble(level.space, Form::stiffness, Coefficient::constant(1));
    add_scaled(screening, mass_, matrix);
    level.boundary.add_transfer(matrix);
    if (!solver_->factorise(matrix)) fail("the screened equation is singular on this mesh.");

    // Without a source, u = lift + A^-1 (flux - A lift).
    const Vector lift = level.boundary.values_on({BoundaryKind::dirichlet});
    Vector rest = combine(level.boundary.flux_load(), -1, family_.multiply(matrix, lift));
    solver_->solve(as_writable_column(rest));
    offset_ = forms_ * combine(lift, 1, rest);
  }

  void evaluate(ConstView sources, View readings) override {
    apply(sources, readings);
    add_to_columns(offset_, readings);
  }

  void apply(ConstView sources, View readings) override {
    Matrix states = loads_.of(sources);
    solver_->solve(states);
    forms_.apply(states, readings);
  }

  // M' A^-1 R', since A is symmetric. Ranks that share a node each hold a part of R' there.
  void apply_transposed(ConstView weights, View gradients) override {
    Matrix adjoints(family_.layout().local(), weights.cols);
    forms_.add_transposed(weights, adjoints);
    family_.layout().sum_shared(adjoints);
    solver_->solve(adjoints);
    copy(loads_.transposed(adjoints), gradients);
  }

  double cost() const override { return family_.factorisation_cost(); }

 private:
  const SystemFamily& family_;
  std::unique_ptr<Solver> solver_;
  SparseRows forms_;
  Vector mass_;
  FieldRule rule_;
  FieldRule::Loads loads_;
  Vector offset_;
};

class ScreenedSource final : public Physics {
 public:
  explicit ScreenedSource(double screening) : screening_(screening) {}

  PhysicsTraits traits() const override { return {.name = "screened_source", .is_linear = true}; }

  std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                 std::span<const UnknownField> unknowns) const override {
    return std::make_unique<ScreenedSourceMap>(level, screening_, readout, unknowns[0]);
  }

  // Optional: it lets a later run use this one's matrix and mesh.
  std::optional<std::string> key(bool /*forcing*/) const override {
    return fmt::format("{}", screening_);
  }

 private:
  double screening_;
};

std::shared_ptr<const Physics> read(Section& model) {
  return std::make_shared<ScreenedSource>(model.number_or("screening", 1, Bounds::positive()));
}

const bool registered = register_physics({"screened_source", {"screening"}, read});

}  // namespace
}  // namespace eigenbayes::detail
