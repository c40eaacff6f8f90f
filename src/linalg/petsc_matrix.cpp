#include "linalg/petsc_matrix.hpp"

namespace eigenbayes::detail {

OwnedMat petsc_matrix(const FreeNumbering& free, const Pattern& pattern,
                      std::span<const double> entries) {
  const auto create = [&](MatType type) {
    OwnedMat matrix;
    check(MatCreate(free.layout().comm().get(), matrix.out()));
    check(MatSetSizes(matrix, free.owned(), free.owned(), PETSC_DETERMINE, PETSC_DETERMINE));
    check(MatSetType(matrix, type));
    return matrix;
  };
  const auto fill = [&](Mat matrix) {
    std::vector<PetscInt> columns;
    for (int i = 0; i < pattern.rows(); ++i) {
      columns.clear();
      for (const int j : pattern.row(i)) columns.push_back(static_cast<PetscInt>(free.of(j)));
      const auto row = static_cast<PetscInt>(free.of(i));  // PETSc skips the fixed nodes' -1.
      check(MatSetValues(matrix, 1, &row, static_cast<PetscInt>(columns.size()), columns.data(),
                         entries.data() + pattern.row_start[i], ADD_VALUES));
    }
    check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  };
  const OwnedMat counter = create(MATPREALLOCATOR);
  check(MatSetUp(counter));
  fill(counter);
  OwnedMat matrix = create(MATAIJ);
  check(MatPreallocatorPreallocate(counter, PETSC_TRUE, matrix));
  check(MatSetOption(matrix, MAT_SYMMETRIC, PETSC_TRUE));
  check(MatSetOption(matrix, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
  fill(matrix);
  return matrix;
}

OwnedVec petsc_vector(const Comm& comm, std::span<double> values) {
  OwnedVec vector;
  const auto size = static_cast<PetscInt>(values.size());
  check(comm.size() == 1 ? VecCreateSeqWithArray(comm.get(), 1, size, values.data(), vector.out())
                         : VecCreateMPIWithArray(comm.get(), 1, size, PETSC_DECIDE, values.data(),
                                                 vector.out()));
  return vector;
}

PetscErrorCode with_entries(
    Vec from, Vec to, std::exception_ptr& thrown,
    const std::function<void(std::span<const double>, std::span<double>)>& use) {
  try {
    PetscInt size = 0;
    const double* in = nullptr;
    double* out = nullptr;
    check(VecGetLocalSize(from, &size));
    check(VecGetArrayRead(from, &in));
    check(VecGetArrayWrite(to, &out));
    use({in, static_cast<std::size_t>(size)}, {out, static_cast<std::size_t>(size)});
    check(VecRestoreArrayWrite(to, &out));
    check(VecRestoreArrayRead(from, &in));
    return PetscErrorCode(0);
  } catch (...) {
    thrown = std::current_exception();
    return PETSC_ERR_LIB;
  }
}

}  // namespace eigenbayes::detail
