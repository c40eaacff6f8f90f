#include "linalg/ksp_solver.hpp"

#include <petscksp.h>

#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"
#include "linalg/multigrid.hpp"
#include "linalg/petsc_matrix.hpp"
#include "linalg/petsc_options.hpp"
#include "linalg/petsc_session.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int most_iterations = 2000;

class KspSolver : public Solver {
 public:
  explicit KspSolver(const SystemFamily& family)
      : family_(family), has_own_tolerance_(petsc_option("-ksp_rtol").has_value()) {}

  void set_tolerance(double tolerance) override {
    tolerance_ = std::max(tolerance, strictest_tolerance);
  }
  int iterations() const override { return iterations_; }

 protected:
  const SystemFamily& family() const { return family_; }
  const Comm& comm() const { return family_.layout().comm(); }

  bool are_finite(std::span<const double> entries) const {
    return !comm().any(
        !std::ranges::all_of(entries, [](double entry) { return std::isfinite(entry); }));
  }

  void create(Mat matrix, KSPType type, const std::function<void(KSP, PC)>& configure) {
    check(KSPCreate(comm().get(), ksp_.out()));
    check(KSPSetOperators(ksp_, matrix, matrix));
    check(KSPSetType(ksp_, type));
    // The residual of CG may rise for a while, so only the count of iterations ends it.
    check(KSPSetTolerances(ksp_, tolerance_, 0, PETSC_MAX_REAL, most_iterations));
    PC preconditioner = nullptr;
    check(KSPGetPC(ksp_, &preconditioner));
    configure(ksp_, preconditioner);
    check(KSPSetFromOptions(ksp_));
  }

  /// Solves in place.
  void run(std::span<double> values) {
    if (!has_own_tolerance_)
      check(KSPSetTolerances(ksp_, tolerance_, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    right_.assign(values.begin(), values.end());
    const PetscErrorCode code =
        KSPSolve(ksp_, petsc_vector(comm(), right_), petsc_vector(comm(), values));
    if (thrown) std::rethrow_exception(thrown);
    check(code);
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PetscInt count = 0;
    check(KSPGetConvergedReason(ksp_, &reason));
    check(KSPGetIterationNumber(ksp_, &count));
    iterations_ = static_cast<int>(count);
    if (reason < 0) {
      throw SolveFailure(
          fmt::format("a linear solve did not converge ({}). Set parallel.solver = \"direct\".",
                      KSPConvergedReasons[reason]));
    }
  }

  std::exception_ptr thrown;  ///< by a callback

 private:
  const SystemFamily& family_;
  bool has_own_tolerance_;
  double tolerance_ = strictest_tolerance;
  Handle<KSP, KSPDestroy> ksp_;
  AlignedVector right_;
  int iterations_ = 0;
};

/// PETSc's vector is a whole block, ghosts included. Solutions are equal on the ghosts, and a
/// residual is the sum of each rank's part. So their products count every node once.
class BlockSolver final : public KspSolver {
 public:
  BlockSolver(const SystemFamily& family, std::unique_ptr<Solver> inner, bool is_exact)
      : KspSolver(family), inner_(std::move(inner)), is_exact_(is_exact) {}

  bool factorise(std::span<const double> entries) override {
    if (!are_finite(entries)) return false;
    entries_.assign(entries.begin(), entries.end());
    return inner_->factorise(entries_);
  }
  std::int64_t negative_eigenvalues() const override { return inner_->negative_eigenvalues(); }

  // The columns share one norm, so they are given the same length.
  void solve(View block) override {
    const Layout& layout = family().layout();
    if (block.cols != width_) prepare(block.cols);
    set_zero(block.row_range(layout.owned(), block.rows - layout.owned()));
    family().zero_fixed_rows(block);
    Vector lengths = layout.dots(block, block);
    Vector inverses;
    for (double& length : lengths) {
      length = std::sqrt(length);
      inverses.push_back(length == 0 ? 0 : 1 / length);
    }
    scale_columns(block, inverses);
    run(block.values());
    scale_columns(block, lengths);
    layout.update_ghosts(block);  // BLAS rounds the end of a vector differently.
  }

 private:
  void prepare(int width) {
    width_ = width;
    const std::int64_t size = std::int64_t{family().layout().local()} * width;
    require_indices(comm().sum(size), "the entries of a block of vectors");
    check(MatCreateShell(comm().get(), static_cast<PetscInt>(size), static_cast<PetscInt>(size),
                         PETSC_DETERMINE, PETSC_DETERMINE, this, matrix_.out()));
    check(MatShellSetOperation(matrix_, MATOP_MULT, reinterpret_cast<void (*)()>(multiply_block)));
    create(matrix_, is_exact_ ? KSPPREONLY : KSPCG, [&](KSP ksp, PC preconditioner) {
      // That norm of the residual is close to the error's energy.
      if (!is_exact_ && petsc_option("-ksp_type").value_or(KSPCG) == KSPCG)
        check(KSPSetNormType(ksp, KSP_NORM_NATURAL));
      check(PCSetType(preconditioner, PCSHELL));
      check(PCShellSetContext(preconditioner, this));
      check(PCShellSetApply(preconditioner, precondition));
      check(PCShellSetName(preconditioner, is_exact_ ? "sparse LDL' factor"
                                                     : "multigrid in the degree, then GAMG's"));
    });
  }

  View as_block(std::span<double> values) const {
    return {values.data(), family().layout().local(), width_, width_};
  }

  static PetscErrorCode multiply_block(Mat matrix, Vec x, Vec y) {
    BlockSolver* self = nullptr;
    (void)MatShellGetContext(matrix, static_cast<void*>(&self));
    return with_entries(x, y, self->thrown, [&](auto from, auto to) {
      kernels().sparse_product(self->family().pattern().with(self->entries_), from.data(),
                               to.data(), self->width_);
      self->family().zero_fixed_rows(self->as_block(to));
    });
  }

  static PetscErrorCode precondition(PC preconditioner, Vec x, Vec y) {
    BlockSolver* self = nullptr;
    (void)PCShellGetContext(preconditioner, static_cast<void*>(&self));
    return with_entries(x, y, self->thrown, [&](auto from, auto to) {
      std::ranges::copy(from, to.begin());
      self->family().layout().sum_shared(self->as_block(to));
      self->inner_->solve(self->as_block(to));
    });
  }

  std::unique_ptr<Solver> inner_;
  bool is_exact_;
  Vector entries_;
  int width_ = 0;
  OwnedMat matrix_;
};

class ColumnSolver final : public KspSolver {
 public:
  explicit ColumnSolver(const SystemFamily& family) : KspSolver(family), free_(family) {}

  bool factorise(std::span<const double> entries) override {
    if (!are_finite(entries)) return false;
    create(petsc_matrix(free_, family().pattern(), entries), KSPCG, [](KSP, PC) {});
    return true;
  }
  std::int64_t negative_eigenvalues() const override { return 0; }

  void solve(View block) override {
    Matrix vectors = transposed(free_.extract(block));
    for (int j = 0; j < vectors.rows(); ++j) run(vectors.row(j));
    free_.insert(transposed(vectors), block);
  }

 private:
  FreeNumbering free_;
};

}  // namespace

std::unique_ptr<Solver> make_iterative_solver(const SystemFamily& family) {
  if (petsc_option("-pc_type")) return std::make_unique<ColumnSolver>(family);
  return std::make_unique<BlockSolver>(family, make_multigrid_cycle(family), false);
}

std::unique_ptr<Solver> inside_ksp(const SystemFamily& family, std::unique_ptr<Solver> direct) {
  return std::make_unique<BlockSolver>(family, std::move(direct), true);
}

}  // namespace eigenbayes::detail
