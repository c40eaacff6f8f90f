#include "spectral/slepc_eigensolver.hpp"

#include <slepceps.h>

#include <numeric>

#include "core/error.hpp"
#include "linalg/petsc_matrix.hpp"
#include "linalg/petsc_options.hpp"

namespace eigenbayes::detail {
namespace {

/// Of the residual, relative to the eigenvalue, whose own error is about its square.
constexpr double residual_tolerance = 1e-8;
constexpr int most_iterations = 2000;
/// One or two multigrid cycles make a good preconditioner.
constexpr double preconditioner_tolerance = 0.1;
/// SLEPc cuts a slice into parts of this many eigenvalues.
constexpr int eigenvalues_in_a_part = 40;

std::string eps_type(const SystemFamily& family) {
  return petsc_option("-eps_type")
      .value_or(family.kind() == SolverKind::direct ? EPSKRYLOVSCHUR : EPSLOBPCG);
}

bool is_among(const std::string& type, std::initializer_list<std::string_view> types) {
  return std::ranges::count(types, type) > 0;
}

}  // namespace

class SlepcEigensolver::Run {
 public:
  Run(const Eigenproblem& problem, Solver& solver)
      : problem_(problem),
        solver_(solver),
        free_(problem.family),
        is_slicing_(takes_slices(problem.family)),
        shift_(is_slicing_ ? 0 : problem.unit),
        stiffness_(petsc_matrix(free_, problem.family.pattern(), shifted())),
        mass_(petsc_matrix(free_, problem.family.pattern(), problem.mass)) {}

  Eigenpairs solve(const Slice& slice) {
    Handle<EPS, EPSDestroy> eps;
    check(EPSCreate(comm().get(), eps.out()));
    check(EPSSetOperators(eps, stiffness_, mass_));
    check(EPSSetProblemType(eps, EPS_GHEP));
    check(EPSSetType(eps, eps_type(problem_.family).c_str()));
    check(EPSSetTolerances(eps, residual_tolerance, most_iterations));
    ST transform = nullptr;
    KSP ksp = nullptr;
    PC preconditioner = nullptr;
    check(EPSGetST(eps, &transform));
    check(STGetKSP(transform, &ksp));
    check(KSPGetPC(ksp, &preconditioner));
    if (!petsc_option("-st_pc_type") || is_slicing_) check(KSPSetType(ksp, KSPPREONLY));
    is_slicing_ ? ask_for_slice(slice, eps, transform, preconditioner)
                : ask_for_lowest(slice.count, eps, transform, preconditioner);
    check(EPSSetFromOptions(eps));
    const PetscErrorCode code = EPSSolve(eps);
    solver_.set_tolerance(Solver::strictest_tolerance);
    if (thrown_) std::rethrow_exception(thrown_);
    check(code);
    return rayleigh_ritz(vectors_of(eps, slice));
  }

 private:
  const Comm& comm() const { return problem_.space.comm(); }
  /// It is positive definite even without a fixed node.
  Vector shifted() const { return combine(problem_.stiffness, shift_, problem_.mass); }

  void ask_for_slice(const Slice& slice, EPS eps, ST transform, PC preconditioner) const {
    check(EPSSetInterval(eps, slice.lower, slice.upper));
    check(EPSSetWhichEigenpairs(eps, EPS_ALL));
    check(EPSKrylovSchurSetDimensions(eps, eigenvalues_in_a_part, PETSC_DEFAULT, PETSC_DEFAULT));
    check(STSetType(transform, STSINVERT));
    check(STSetMatStructure(transform, SAME_NONZERO_PATTERN));
    check(PCSetType(preconditioner, PCCHOLESKY));
#ifdef PETSC_HAVE_MUMPS
    check(PCFactorSetMatSolverType(preconditioner, MATSOLVERMUMPS));
    // Its inertia is exact only without ScaLAPACK, and pivots that it delays need room.
    set_default_petsc_option("-st_mat_mumps_icntl_13", "1");
    set_default_petsc_option("-st_mat_mumps_icntl_14", "100");
#endif
  }

  void ask_for_lowest(int count, EPS eps, ST transform, PC preconditioner) {
    const std::string type = eps_type(problem_.family);
    const bool is_preconditioned = is_among(type, {EPSLOBPCG, EPSGD, EPSJD, EPSRQCG, EPSBLOPEX});
    check(EPSSetDimensions(eps, count, PETSC_DEFAULT, PETSC_DEFAULT));
    if (is_preconditioned || type == EPSLAPACK) {
      check(EPSSetWhichEigenpairs(eps, EPS_SMALLEST_REAL));
      if (type == EPSLAPACK) return;
    } else {
      check(EPSSetTarget(eps, 0));
      check(EPSSetWhichEigenpairs(eps, EPS_TARGET_MAGNITUDE));
    }
    check(STSetType(transform, is_preconditioned ? STPRECOND : STSINVERT));
    if (is_preconditioned) check(STSetPreconditionerMat(transform, stiffness_));
    if (petsc_option("-st_pc_type")) return;
    if (!solver_.factorise(shifted())) fail("the Laplacian could not be factorised");
    if (is_preconditioned) solver_.set_tolerance(preconditioner_tolerance);
    check(PCSetType(preconditioner, PCSHELL));
    check(PCShellSetName(preconditioner, "the run's linear solver"));
    check(PCShellSetContext(preconditioner, this));
    check(PCShellSetApply(preconditioner, invert));
  }

  static PetscErrorCode invert(PC preconditioner, Vec x, Vec y) {
    Run* self = nullptr;
    (void)PCShellGetContext(preconditioner, static_cast<void*>(&self));
    return with_entries(x, y, self->thrown_, [&](auto from, auto to) {
      Matrix block(self->problem_.space.size(), 1);
      self->free_.insert(as_column(from), block);
      self->solver_.solve(block);
      std::ranges::copy(self->free_.extract(block).values(), to.begin());
    });
  }

  /// As a block.
  Matrix vectors_of(EPS eps, const Slice& slice) const {
    PetscInt found = 0;
    EPSConvergedReason reason = EPS_CONVERGED_ITERATING;
    check(EPSGetConverged(eps, &found));
    check(EPSGetConvergedReason(eps, &reason));
    if (is_slicing_ ? found != slice.count : found < slice.count) {
      fail(
          "SLEPc's {} found {} eigenvalues where {} are wanted ({}). Try another -eps_type, or "
          "parallel.eigensolver = \"block\" without such options.",
          eps_type(problem_.family), found, slice.count, EPSConvergedReasons[reason]);
    }
    Matrix rows(slice.count, free_.owned());
    for (int j = 0; j < slice.count; ++j)
      check(EPSGetEigenvector(eps, j, petsc_vector(comm(), rows.row(j)), nullptr));
    Matrix block(problem_.space.size(), slice.count);
    free_.insert(transposed(rows), block);
    return block;
  }

  /// The pairs are then orthonormal and in order, whatever the type and its tolerance.
  Eigenpairs rayleigh_ritz(const Matrix& vectors) const {
    const int owned = problem_.family.layout().owned();
    const ConstView mine = vectors.view().row_range(0, owned);
    Matrix padded(vectors.rows(), padded_width(vectors.cols()));
    copy(vectors, padded);
    Matrix image = padded;
    const auto projected = [&](const Vector& entries) {
      problem_.family.multiply(entries, padded, image);
      Matrix small =
          product(mine, image.view().row_range(0, owned).col_range(0, mine.cols), Op::transposed);
      comm().sum_in_place(small.values());
      return small;
    };
    const Matrix metric = projected(problem_.mass);
    SymmetricEigen eigen = solve_projected(comm(), projected(problem_.stiffness), &metric);
    return {std::move(eigen.values), product(mine, eigen.vectors, Op::plain, Op::transposed)};
  }

  const Eigenproblem& problem_;
  Solver& solver_;
  FreeNumbering free_;
  bool is_slicing_;
  double shift_;
  OwnedMat stiffness_;
  OwnedMat mass_;
  std::exception_ptr thrown_;
};

bool SlepcEigensolver::takes_slices(const SystemFamily& family) {
  return family.kind() == SolverKind::direct && eps_type(family) == EPSKRYLOVSCHUR;
}

SlepcEigensolver::SlepcEigensolver(const Eigenproblem& problem, Solver& solver)
    : run_(std::make_unique<Run>(problem, solver)) {}
SlepcEigensolver::~SlepcEigensolver() = default;

Eigenpairs SlepcEigensolver::solve(const Slice& slice) { return run_->solve(slice); }

}  // namespace eigenbayes::detail
