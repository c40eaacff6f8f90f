#include "physics/conduction.hpp"

#include "linalg/dense.hpp"
#include "linalg/floating_solver.hpp"
#include "physics/rod_conduction.hpp"

namespace eigenbayes::detail {
namespace {

class AssembledConduction final : public Conduction {
 public:
  AssembledConduction(const Space& space, const SystemFamily& family, Vector transfer,
                      std::span<const int> site_class)
      : family_(family),
        matrix_(make_conductivity_matrix(space, site_class)),
        solver_(make_floating_solver(family, family.multiply(transfer, Vector(space.size(), 1.0)))),
        transfer_(std::move(transfer)),
        entries_(transfer_.size()) {
    if (dot(transfer_, transfer_) == 0) transfer_.clear();
  }

  bool set(std::span<const double> a) override {
    matrix_->assemble(a, entries_);
    add_scaled(1, transfer_, entries_);
    return solver_->factorise(entries_) && solver_->negative_eigenvalues() == 0;
  }

  void solve(std::span<double> load) override { solver_->solve(as_writable_column(load)); }

  void apply(std::span<const double> a, std::span<const double> u,
             std::span<double> result) override {
    matrix_->apply(a, as_column(u), as_writable_column(result));
    family_.layout().sum_shared(as_writable_column(result));
  }

  void sensitivity(std::span<const double> v, std::span<const double> u,
                   std::span<double> result) override {
    matrix_->sensitivity(as_column(v), as_column(u), result);
  }

  double cost() const override { return family_.factorisation_cost(); }

 private:
  const SystemFamily& family_;
  std::unique_ptr<ConductivityMatrix> matrix_;
  std::unique_ptr<Solver> solver_;
  Vector transfer_;
  Vector entries_;
};

}  // namespace

std::unique_ptr<Conduction> make_conduction(const Space& space, const SystemFamily& family,
                                            const Boundary& boundary,
                                            std::span<const int> site_class) {
  Vector transfer(space.pattern().entries());
  boundary.add_transfer(transfer);
  if (std::unique_ptr<Conduction> rod = make_rod_conduction(space, family, transfer, site_class))
    return rod;
  return std::make_unique<AssembledConduction>(space, family, std::move(transfer), site_class);
}

}  // namespace eigenbayes::detail
