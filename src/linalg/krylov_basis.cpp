#include "linalg/krylov_basis.hpp"

#include <slepcds.h>

#include "linalg/kernels.hpp"
#include "linalg/petsc_compatibility.hpp"

namespace eigenbayes::detail {
namespace {

using OwnedBv = Handle<BV, BVDestroy>;

OwnedBv create_bv(const Layout& layout, int columns) {
  OwnedBv vectors;
  check(BVCreate(layout.comm().get(), vectors.out()));
  check(BVSetSizes(vectors, layout.owned(), PETSC_DECIDE, columns));
  check(BVSetType(vectors, BVMAT));
  return vectors;
}

/// Calls `use` with a view whose rows are the BV's columns.
template <class Use>
void with_array(BV vectors, const Use& use) {
  PetscInt length = 0;
  PetscInt count = 0;
  double* data = nullptr;
  check(BVGetSizes(vectors, &length, nullptr, &count));
  check(BVGetArray(vectors, &data));
  use(View{data, static_cast<int>(count), static_cast<int>(length), leading_dimension(vectors)});
  check(BVRestoreArray(vectors, &data));
}

/// A sequential PETSc matrix whose columns are the rows of `matrix`.
Handle<Mat, MatDestroy> wrap(const Matrix& matrix) {
  Handle<Mat, MatDestroy> wrapped;
  check(MatCreateSeqDense(PETSC_COMM_SELF, matrix.cols(), matrix.rows(),
                          const_cast<double*>(matrix.data()), wrapped.out()));
  return wrapped;
}

}  // namespace

struct KrylovBasis::Storage {
  OwnedBv vectors;
  Comm comm;
};

KrylovBasis::KrylovBasis(const Layout& layout, int capacity)
    : storage_(new Storage{create_bv(layout, capacity), layout.comm()}) {
  with_array(storage_->vectors,
             [](View all) { prefer_huge_pages(all.data, sizeof(double) * all.rows * all.stride); });
}

KrylovBasis::~KrylovBasis() = default;

void KrylovBasis::append(ConstView block) {
  with_array(storage_->vectors, [&](View all) {
    transpose(block.row_range(0, all.cols), all.row_range(size_, block.cols));
  });
  size_ += block.cols;
}

// BVDot and BVMult would do, but BLAS spends two thirds of these thin products on packing.
Matrix KrylovBasis::project_out(const Matrix& weighted, Matrix& block) {
  Matrix coefficients(size_, lanes);
  with_array(storage_->vectors, [&](View all) {
    kernels().project_block(all.data, all.stride, size_, weighted.data(), all.cols,
                            coefficients.data());
    storage_->comm.sum_in_place(coefficients.values());
    kernels().subtract_combination(all.data, all.stride, size_, coefficients.data(), all.cols,
                                   block.data());
  });
  return transposed(coefficients);
}

void KrylovBasis::recombine(const Matrix& coefficients) {
  check(BVSetActiveColumns(storage_->vectors, 0, size_));
  check(BVMultInPlace(storage_->vectors, wrap(coefficients), 0, coefficients.rows()));
  size_ = coefficients.rows();
}

Matrix KrylovBasis::extract() const {
  Matrix columns;
  with_array(storage_->vectors, [&](View all) { columns = transposed(all.row_range(0, size_)); });
  return columns;
}

SymmetricEigen solve_projected(const Comm& comm, ConstView matrix, const Matrix* metric) {
  const int size = matrix.rows;
  Handle<DS, DSDestroy> problem;
  check(DSCreate(PETSC_COMM_SELF, problem.out()));
  check(DSSetType(problem, metric == nullptr ? DSHEP : DSGHEP));
  if (metric == nullptr) check(DSSetMethod(problem, 2));  // divide and conquer
  check(DSAllocate(problem, size));
  check(DSSetDimensions(problem, size, 0, size));
  const auto with_matrix = [&](DSMatType which, const auto& use) {
    double* data = nullptr;
    check(DSGetArray(problem, which, &data));
    use(View{data, size, size, size});
    check(DSRestoreArray(problem, which, &data));
  };
  with_matrix(DS_MAT_A, [&](View a) { copy(matrix, a); });
  if (metric != nullptr) with_matrix(DS_MAT_B, [&](View b) { copy(*metric, b); });
  check(DSSetState(problem, DS_STATE_RAW));
  SymmetricEigen eigen{Vector(size), Matrix(size, size)};
  check(DSSolve(problem, eigen.values.data(), nullptr));
  with_matrix(DS_MAT_Q, [&](View q) { copy(q, eigen.vectors); });
  comm.broadcast(eigen.values);
  comm.broadcast_in_place(eigen.vectors.values());
  return eigen;
}

}  // namespace eigenbayes::detail
