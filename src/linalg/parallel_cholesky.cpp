#include "linalg/parallel_cholesky.hpp"

#include <array>
#include <cmath>

#include "linalg/dense.hpp"

// ScaLAPACK and BLACS ship no header. The trailing arguments are Fortran's string lengths.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
void pdpotrf_(const char* triangle, const int* n, double* a, const int* row, const int* column,
              const int* descriptor, int* info, std::size_t);
void pdtrtri_(const char* triangle, const char* diagonal, const int* n, double* a, const int* row,
              const int* column, const int* descriptor, int* info, std::size_t, std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace eigenbayes::detail {
namespace {

/// The side of ScaLAPACK's blocks: large enough for BLAS to run at speed.
constexpr int block = 128;

/// The rows, or columns, that one place of the process grid holds in the block-cyclic layout.
std::vector<int> cyclic_share(int size, int place, int places) {
  std::vector<int> mine;
  for (int i = 0; i < size; ++i) {
    if (i / block % places == place) mine.push_back(i);
  }
  return mine;
}

bool invert_with_scalapack(const Comm& comm, Matrix& matrix) {
  const int size = matrix.rows();
  auto grid_rows = static_cast<int>(std::sqrt(comm.size()));
  while (comm.size() % grid_rows != 0) --grid_rows;
  const int grid_columns = comm.size() / grid_rows;
  const int handle = Csys2blacs_handle(comm.get());
  int context = handle;
  Cblacs_gridinit(&context, "Row", grid_rows, grid_columns);
  const std::vector<int> rows = cyclic_share(size, comm.rank() / grid_columns, grid_rows);
  const std::vector<int> columns = cyclic_share(size, comm.rank() % grid_columns, grid_columns);

  // Column-major, so ScaLAPACK's upper triangle is our lower one.
  Matrix local(static_cast<int>(columns.size()), static_cast<int>(rows.size()));
  for (int j = 0; j < local.rows(); ++j) {
    for (int i = 0; i < local.cols(); ++i) local(j, i) = matrix(columns[j], rows[i]);
  }
  const std::array descriptor{
      1, context, size, size, block, block, 0, 0, std::max(local.cols(), 1)};
  const int one = 1;
  int info = 0;
  pdpotrf_("U", &size, local.data(), &one, &one, descriptor.data(), &info, 1);
  if (info == 0)
    pdtrtri_("U", "N", &size, local.data(), &one, &one, descriptor.data(), &info, 1, 1);
  Cblacs_gridexit(context);
  Cfree_blacs_system_handle(handle);

  matrix.set_zero();
  for (int j = 0; j < local.rows(); ++j) {
    for (int i = 0; i < local.cols() && rows[i] <= columns[j]; ++i) {
      matrix(columns[j], rows[i]) = local(j, i);
    }
  }
  comm.sum_in_place(matrix.values());
  return !comm.any(info != 0);
}

}  // namespace

bool invert_cholesky_factor(const Comm& comm, Matrix& matrix, int shared_from) {
  if (comm.size() > 1 && matrix.rows() >= shared_from) return invert_with_scalapack(comm, matrix);
  if (comm.any(!cholesky(matrix))) return false;
  invert_lower(matrix);
  return true;
}

}  // namespace eigenbayes::detail
