#include "physics/conduction.hpp"

#include "linalg/batch_factor.hpp"
#include "linalg/dense.hpp"
#include "linalg/floating_solver.hpp"
#include "physics/batch_iteration.hpp"
#include "physics/rod_conduction.hpp"

namespace eigenbayes::detail {
namespace {

class AssembledConduction final : public Conduction {
 public:
  AssembledConduction(const Space& space, const SystemFamily& family, Vector transfer,
                      std::span<const int> site_class, Vector centre)
      : space_(space),
        family_(family),
        matrix_(make_conductivity_matrix(space, site_class)),
        solver_(make_floating_solver(family, family.multiply(transfer, Vector(space.size(), 1.0)))),
        transfer_(std::move(transfer)),
        centre_(std::move(centre)) {
    if (dot(transfer_, transfer_) == 0) transfer_.clear();
  }

  bool takes_blocks() const override { return family_.kind() == SolverKind::direct; }

  bool takes_batches() override {
    if (!std::exchange(has_tried_batches_, true) && takes_blocks() &&
        family_.layout().comm().size() == 1 && !has_floating_piece(family_)) {
      batch_ = BatchFactor::make(family_.pattern(), family_.fixed(), family_.suggested_order());
      if (!batch_ && !centre_.empty())
        iteration_.emplace(space_, family_, *matrix_, transfer_, std::move(centre_));
    }
    return batch_ || iteration_;
  }

  bool set(ConstView a) override {
    iterates_ = a.cols > 1 && iteration_;
    if (iterates_) iteration_->set(a);
    return iterates_ || factorise(a);
  }

  void solve(View loads, double tolerance) override {
    if (iterates_) return iterate(iteration_.value(), loads, tolerance);
    entries_.cols == 1 ? solver_->solve(loads) : batch_.value().solve(loads);
  }

  void apply(ConstView a, ConstView u, View result) override {
    matrix_->apply(a, u, result);
    family_.layout().sum_shared(result);
  }

  // The matrix is symmetric, so a node's row is also its column.
  void apply_to_lift(ConstView /*a*/, std::span<const double> lift, View result) override {
    if (iterates_) {
      Matrix lifts(result.rows, result.cols);
      add_to_columns(lift, lifts);
      return iteration_.value().apply(lifts, result);
    }
    const Pattern& pattern = family_.pattern();
    set_zero(result);
    for (int node = 0; node < pattern.rows(); ++node) {
      if (lift[node] == 0) continue;
      for (std::int64_t k = pattern.row_start[node]; k < pattern.row_start[node + 1]; ++k) {
        for (int c = 0; c < result.cols; ++c)
          result(pattern.columns[k], c) += lift[node] * entries_(static_cast<int>(k), c);
      }
    }
    family_.layout().sum_shared(result);
  }

  void sensitivity(ConstView v, ConstView u, View result) override {
    matrix_->sensitivity(v, u, result);
  }

  double cost() const override { return family_.factorisation_cost(); }

 private:
  bool factorise(ConstView a) {
    entries_ = reshaped(storage_, static_cast<int>(family_.pattern().entries()), a.cols);
    matrix_->assemble(a, entries_);
    if (!transfer_.empty()) add_to_columns(transfer_, entries_);
    if (a.cols == 1)
      return solver_->factorise(entries_.values()) && solver_->negative_eigenvalues() == 0;
    batch_.value().factorise(entries_);
    return true;
  }

  void iterate(BatchIteration& iteration, View loads, double tolerance) {
    const std::array solved = iteration.solve(loads, tolerance);
    for (int c = 0; c < batch_width; ++c) {
      if (solved[c]) continue;
      Matrix load(loads.col_range(c, 1));
      if (factorise(Matrix(iteration.conductivities().col_range(c, 1)))) {
        solver_->solve(load);
      } else {
        std::ranges::fill(load.values(), NAN);
      }
      copy(load, loads.col_range(c, 1));
    }
  }

  const Space& space_;
  const SystemFamily& family_;
  std::unique_ptr<ConductivityMatrix> matrix_;
  std::unique_ptr<Solver> solver_;
  Vector transfer_;
  Vector centre_;
  std::optional<BatchFactor> batch_;
  std::optional<BatchIteration> iteration_;
  bool iterates_ = false;  ///< for the conductivities that are set
  bool has_tried_batches_ = false;
  Vector storage_;
  View entries_;  ///< in that
};

}  // namespace

std::unique_ptr<Conduction> make_conduction(const Space& space, const SystemFamily& family,
                                            const Boundary& boundary,
                                            std::span<const int> site_class, Vector centre) {
  Vector transfer(space.pattern().entries());
  boundary.add_transfer(transfer);
  if (std::unique_ptr<Conduction> rod = make_rod_conduction(space, family, transfer, site_class))
    return rod;
  // In a solid a batch's iterations cost about two factorisations, and in a plane many more.
  if (space.mesh().dim() < 3) centre.clear();
  return std::make_unique<AssembledConduction>(space, family, std::move(transfer), site_class,
                                               std::move(centre));
}

}  // namespace eigenbayes::detail
