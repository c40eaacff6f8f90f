#include "linalg/multigrid_solver.hpp"

#include <petscksp.h>

#include <cmath>

#include "core/error.hpp"
#include "linalg/free_numbering.hpp"
#include "linalg/petsc_handle.hpp"

namespace eigenbayes::detail {
namespace {

using OwnedMat = Handle<Mat, MatDestroy>;

/// Coarsening for three dimensions and higher degrees, unless the user chose otherwise. With
/// BoomerAMG's own defaults the coarse matrices are denser than the fine one.
void set_default_options() {
  for (const auto& [name, value] :
       {std::pair("-pc_hypre_boomeramg_strong_threshold", "0.6"),
        std::pair("-pc_hypre_boomeramg_coarsen_type", "HMIS"),
        std::pair("-pc_hypre_boomeramg_interp_type", "ext+i"),
        std::pair("-pc_hypre_boomeramg_P_max", "4"),
        std::pair("-pc_hypre_boomeramg_relax_type_down", "l1-Gauss-Seidel"),
        std::pair("-pc_hypre_boomeramg_relax_type_up", "backward-l1-Gauss-Seidel"),
        std::pair("-pc_hypre_boomeramg_no_CF", "true")}) {
    PetscBool given = PETSC_FALSE;
    check(PetscOptionsHasName(nullptr, nullptr, name, &given));
    if (given == PETSC_FALSE) check(PetscOptionsSetValue(nullptr, name, value));
  }
}

class MultigridSolver final : public Solver {
 public:
  explicit MultigridSolver(const SystemFamily& family)
      : layout_(family.layout()), pattern_(family.pattern()), free_(family) {
    create_matrix();
    create_ksp();
  }

  bool factorise(std::span<const double> entries) override {
    const auto finite = [](double entry) { return std::isfinite(entry); };
    if (layout_.comm().any(!std::all_of(entries.begin(), entries.end(), finite))) return false;
    check(MatZeroEntries(matrix_));
    add_entries(matrix_, entries);
    check(KSPSetUp(ksp_));
    return true;
  }

  std::int64_t negative_eigenvalues() const override { return 0; }

  void solve(View block) override {
    Matrix vectors = transposed(free_.extract(block));
    for (int j = 0; j < vectors.rows(); ++j) {
      Handle<Vec, VecDestroy> vector;
      check(VecCreateMPIWithArray(layout_.comm().get(), 1, vectors.cols(), PETSC_DECIDE,
                                  vectors.row(j).data(), vector.out()));
      check(KSPSolve(ksp_, vector, vector));
      KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
      check(KSPGetConvergedReason(ksp_, &reason));
      if (reason < 0)
        fail("a linear solve did not converge ({}). Set parallel.solver = \"direct\".",
             KSPConvergedReasons[reason]);
    }
    free_.insert(transposed(vectors), block);
  }

 private:
  void create(OwnedMat& matrix, MatType type) const {
    check(MatCreate(layout_.comm().get(), matrix.out()));
    check(MatSetSizes(matrix, free_.owned(), free_.owned(), PETSC_DETERMINE, PETSC_DETERMINE));
    check(MatSetType(matrix, type));
  }

  void create_matrix() {
    OwnedMat counter;
    create(counter, MATPREALLOCATOR);
    check(MatSetUp(counter));
    add_entries(counter, Vector(pattern_.entries()));
    create(matrix_, MATAIJ);
    check(MatPreallocatorPreallocate(counter, PETSC_TRUE, matrix_));
    check(MatSetOption(matrix_, MAT_SYMMETRIC, PETSC_TRUE));
    check(MatSetOption(matrix_, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
  }

  void add_entries(Mat matrix, std::span<const double> entries) const {
    std::vector<PetscInt> columns;
    for (int i = 0; i < pattern_.rows(); ++i) {
      columns.clear();
      for (const int j : pattern_.row(i)) columns.push_back(static_cast<PetscInt>(free_.of(j)));
      const auto row = static_cast<PetscInt>(free_.of(i));  // PETSc skips the fixed nodes' -1.
      check(MatSetValues(matrix, 1, &row, static_cast<PetscInt>(columns.size()), columns.data(),
                         &entries[pattern_.row_start[i]], ADD_VALUES));
    }
    check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  }

  void create_ksp() {
    check(KSPCreate(layout_.comm().get(), ksp_.out()));
    check(KSPSetOperators(ksp_, matrix_, matrix_));
    check(KSPSetType(ksp_, KSPCG));
    PC preconditioner = nullptr;
    check(KSPGetPC(ksp_, &preconditioner));
    check(PCSetType(preconditioner, PCHYPRE));
    // Well below the residual that Lanczos asks of its eigenpairs, as it takes solves for exact.
    constexpr double relative_tolerance = 1e-10;
    constexpr int most_iterations = 2000;
    check(KSPSetTolerances(ksp_, relative_tolerance, 0, PETSC_DEFAULT, most_iterations));
    set_default_options();
    check(KSPSetFromOptions(ksp_));
  }

  const Layout& layout_;
  const Pattern& pattern_;
  FreeNumbering free_;
  OwnedMat matrix_;
  Handle<KSP, KSPDestroy> ksp_;
};

}  // namespace

std::unique_ptr<Solver> make_multigrid_solver(const SystemFamily& family) {
  return std::make_unique<MultigridSolver>(family);
}

}  // namespace eigenbayes::detail
