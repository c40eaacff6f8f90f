#include "linalg/solver.hpp"

#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "linalg/direct_solver.hpp"
#include "linalg/ksp_solver.hpp"
#include "linalg/petsc_options.hpp"

namespace eigenbayes::detail {
namespace {

/// L D L' reads one triangle, and CG need not notice, so either would answer wrongly in silence. A
/// solver's later matrices are of the same kind as its first, and are spared the look.
class SymmetricOnly final : public Solver {
 public:
  SymmetricOnly(const SystemFamily& family, std::unique_ptr<Solver> inner)
      : family_(family), inner_(std::move(inner)) {}

  bool factorise(std::span<const double> entries) override {
    if (!std::exchange(is_checked_, true) &&
        family_.layout().comm().any(!is_symmetric(family_.pattern(), entries)))
      fail("a solver for symmetric matrices was given one that is not.");
    return inner_->factorise(entries);
  }
  std::int64_t negative_eigenvalues() const override { return inner_->negative_eigenvalues(); }
  void solve(View block) override { inner_->solve(block); }
  void set_tolerance(double tolerance) override { inner_->set_tolerance(tolerance); }
  int iterations() const override { return inner_->iterations(); }

 private:
  const SystemFamily& family_;
  std::unique_ptr<Solver> inner_;
  bool is_checked_ = false;
};

}  // namespace

SystemFamily::SystemFamily(const Layout& layout, const Pattern& pattern, std::vector<bool> fixed,
                           SolverKind kind, double expected_solves, LowerDegrees lower_degrees,
                           Order order)
    : layout_(layout),
      pattern_(pattern),
      fixed_(std::move(fixed)),
      kind_(kind),
      expected_solves_(expected_solves),
      unknowns_(layout.comm().sum(
          std::int64_t{std::count(fixed_.begin(), fixed_.begin() + layout.owned(), false)})),
      lower_degrees_(std::move(lower_degrees)),
      order_(std::move(order)) {}

std::unique_ptr<Solver> SystemFamily::make_solver() const {
  if (unknowns_ > 0 && kind_ == SolverKind::multigrid)
    return std::make_unique<SymmetricOnly>(*this, make_iterative_solver(*this));
  // Other options could make it inexact, and are left to be reported as unused.
  const bool is_viewed = has_petsc_options("-ksp_view") && !has_petsc_options("-ksp_type") &&
                         !has_petsc_options("-pc_type");
  return std::make_unique<SymmetricOnly>(
      *this, is_viewed ? inside_ksp(*this, make_direct_solver()) : make_direct_solver());
}

const std::shared_ptr<const DirectStructure>& SystemFamily::structure() const {
  if (!structure_) structure_ = analyse(*this, expected_solves_);
  return structure_;
}

std::unique_ptr<Solver> SystemFamily::make_direct_solver() const {
  return detail::make_direct_solver(structure());
}

std::unique_ptr<Solver> SystemFamily::make_lu_solver() const {
  return detail::make_lu_solver(structure(), pattern_);
}

std::shared_ptr<const PanelStructure> SystemFamily::panels() const {
  return panels_of(*structure());
}

std::vector<Coarsening> SystemFamily::lower_degrees() const {
  return lower_degrees_ ? lower_degrees_() : std::vector<Coarsening>();
}

Vector SystemFamily::inverse_diagonal(std::span<const double> entries) const {
  Vector diagonal(pattern_.rows());
  for (int i = 0; i < pattern_.rows(); ++i) {
    const std::span<const int> row = pattern_.row(i);
    if (const auto at = std::ranges::lower_bound(row, i); at != row.end() && *at == i)
      diagonal[i] = entries[pattern_.row_start[i] + (at - row.begin())];
  }
  layout_.sum_shared(as_writable_column(diagonal));
  for (int i = 0; i < pattern_.rows(); ++i) diagonal[i] = fixed_[i] ? 0 : 1 / diagonal[i];
  return diagonal;
}

double SystemFamily::factorisation_cost() const {
  const auto entries = static_cast<double>(layout_.comm().sum(pattern_.entries()));
  // A part for assembly and the solves, and one that grows as nested dissection does in 2D.
  return 30 * entries + std::pow(entries, 1.5) / 2;
}

void SystemFamily::multiply(std::span<const double> entries, ConstView x, View y) const {
  pattern_.multiply(entries, x, y);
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
