#include "linalg/solver.hpp"

#include <cmath>
#include <optional>

#include "linalg/dense.hpp"
#include "linalg/multigrid_solver.hpp"
#include "linalg/mumps_solver.hpp"
#include "linalg/panel_factor.hpp"

namespace eigenbayes::detail {
namespace {

class PanelSolver final : public Solver {
 public:
  explicit PanelSolver(std::shared_ptr<const PanelStructure> structure)
      : factor_(std::move(structure)) {}

  bool factorise(std::span<const double> entries) override {
    const std::optional<int> negative = factor_.factorise(entries);
    negative_ = negative.value_or(0);
    return negative.has_value();
  }
  std::int64_t negative_eigenvalues() const override { return negative_; }
  void solve(View block) override { factor_.solve(block); }

 private:
  PanelFactor factor_;
  int negative_ = 0;
};

}  // namespace

SystemFamily::SystemFamily(const Layout& layout, const Pattern& pattern, std::vector<bool> fixed,
                           SolverKind kind, double expected_solves)
    : layout_(layout),
      pattern_(pattern),
      fixed_(std::move(fixed)),
      kind_(kind),
      expected_solves_(expected_solves),
      unknowns_(layout.comm().sum(
          std::int64_t{std::count(fixed_.begin(), fixed_.begin() + layout.owned(), false)})) {}

std::unique_ptr<Solver> SystemFamily::make_solver() const {
  if (unknowns_ > 0 && kind_ == SolverKind::multigrid) return make_multigrid_solver(*this);
  if (unknowns_ > 0 && layout_.comm().size() > 1) return make_mumps_solver(*this, places_);
  if (!structure_) {
    structure_ = std::make_shared<const PanelStructure>(pattern_, fixed_, expected_solves_);
  }
  return std::make_unique<PanelSolver>(structure_);
}

double SystemFamily::factorisation_cost() const {
  const auto entries = static_cast<double>(layout_.comm().sum(pattern_.entries()));
  // A part for assembly and the solves, and one that grows as nested dissection does in 2D.
  return 30 * entries + std::pow(entries, 1.5) / 2;
}

void SystemFamily::multiply(std::span<const double> entries, ConstView x, View y) const {
  kernels().sparse_product(pattern_.with(entries), x.data, y.data, x.cols);
  layout_.sum_shared(y);
}

Vector SystemFamily::multiply(std::span<const double> entries, std::span<const double> x) const {
  Vector y(x.size());
  multiply(entries, as_column(x), as_writable_column(y));
  return y;
}

void SystemFamily::zero_fixed_rows(View block) const {
  for (int i = 0; i < block.rows; ++i) {
    if (fixed_[i]) std::fill_n(&block(i, 0), block.cols, 0.0);
  }
}

}  // namespace eigenbayes::detail
