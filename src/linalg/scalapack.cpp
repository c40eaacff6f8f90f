#include "linalg/scalapack.hpp"

#include "core/error.hpp"

// ScaLAPACK and BLACS ship no header. The trailing arguments are Fortran's string lengths.
using Int = const int*;
extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
void pdgemm_(const char* op_a, const char* op_b, Int m, Int n, Int k, const double* alpha,
             const double* a, Int, Int, Int of_a, const double* b, Int, Int, Int of_b,
             const double* beta, double* c, Int, Int, Int of_c);
void pdpotrf_(const char* triangle, Int n, double* a, Int, Int, Int of_a, int* info, std::size_t);
void pdtrtri_(const char* triangle, const char* diagonal, Int n, double* a, Int, Int, Int of_a,
              int* info, std::size_t, std::size_t);
void pdsyevd_(const char* job, const char* triangle, Int n, double* a, Int, Int, Int of_a,
              double* values, double* z, Int, Int, Int of_z, double* work, Int work_size,
              int* integers, Int integers_size, int* info, std::size_t, std::size_t);
void pdgesvd_(const char* left, const char* right, Int m, Int n, double* a, Int, Int, Int of_a,
              double* values, double* u, Int, Int, Int of_u, double* vt, Int, Int, Int of_vt,
              double* work, Int work_size, int* info, std::size_t, std::size_t);
void pdgeqrf_(Int m, Int n, double* a, Int, Int, Int of_a, double* reflectors, double* work,
              Int work_size, int* info);
void pdorgqr_(Int m, Int n, Int k, double* a, Int, Int, Int of_a, const double* reflectors,
              double* work, Int work_size, int* info);
}

// ScaLAPACK is column-major, so it sees the transpose: our lower triangle is its upper one.
namespace eigenbayes::detail {
namespace {

constexpr int one = 1;

class BlacsGrid {
 public:
  explicit BlacsGrid(const CyclicMatrix& like)
      : handle_(Csys2blacs_handle(like.comm().get())), context_(handle_) {
    Cblacs_gridinit(&context_, "Column", like.grid()[1], like.grid()[0]);
  }
  BlacsGrid(const BlacsGrid&) = delete;
  BlacsGrid& operator=(const BlacsGrid&) = delete;
  ~BlacsGrid() {
    Cblacs_gridexit(context_);
    Cfree_blacs_system_handle(handle_);
  }

  std::array<int, 9> describe(const CyclicMatrix& a) const {
    return {
        1, context_, a.cols(), a.rows(), a.block(), a.block(), 0, 0, std::max(a.local().cols(), 1)};
  }

 private:
  int handle_;
  int context_;
};

void require(const Comm& comm, int info, const char* routine) {
  if (comm.any(info != 0)) fail("ScaLAPACK's {} failed with code {}", routine, info);
}

/// Calls a routine once to ask how much workspace it needs, and again with that and `more`.
template <class Routine>
void with_workspace(const Comm& comm, const char* name, int more, const Routine& routine) {
  double needed = 0;
  int size = -1;
  int info = 0;
  routine(&needed, &size, &info);
  size = static_cast<int>(needed) + more;
  Vector work(size);
  routine(work.data(), &size, &info);
  require(comm, info, name);
}

CyclicEigen on_one_rank(SymmetricEigen eigen) {
  return {std::move(eigen.values), CyclicMatrix(std::move(eigen.vectors))};
}

}  // namespace

void multiply(const CyclicMatrix& a, Op op_a, const CyclicMatrix& b, Op op_b, CyclicMatrix& c,
              double alpha, double beta) {
  if (!c.is_spread()) return multiply(a.local(), op_a, b.local(), op_b, c.local(), alpha, beta);
  const BlacsGrid grid(c);
  const std::array sizes{c.cols(), c.rows(), op_a == Op::plain ? a.cols() : a.rows()};
  pdgemm_(op_b == Op::plain ? "N" : "T", op_a == Op::plain ? "N" : "T", &sizes[0], &sizes[1],
          &sizes[2], &alpha, b.local().data(), &one, &one, grid.describe(b).data(),
          a.local().data(), &one, &one, grid.describe(a).data(), &beta, c.local().data(), &one,
          &one, grid.describe(c).data());
}

CyclicMatrix product(const CyclicMatrix& a, const CyclicMatrix& b, Op op_a, Op op_b) {
  CyclicMatrix c(a.comm(), op_a == Op::plain ? a.rows() : a.cols(),
                 op_b == Op::plain ? b.cols() : b.rows());
  multiply(a, op_a, b, op_b, c);
  return c;
}

bool cholesky(CyclicMatrix& a) {
  if (!a.is_spread()) return cholesky(a.local());
  const int size = a.rows();
  int info = 0;
  pdpotrf_("U", &size, a.local().data(), &one, &one, BlacsGrid(a).describe(a).data(), &info, 1);
  a.clear_upper_triangle();
  return !a.comm().any(info != 0);
}

void invert_lower(CyclicMatrix& lower) {
  if (!lower.is_spread()) return invert_lower(lower.local());
  const int size = lower.rows();
  int info = 0;
  pdtrtri_("U", "N", &size, lower.local().data(), &one, &one,
           BlacsGrid(lower).describe(lower).data(), &info, 1, 1);
  require(lower.comm(), info, "pdtrtri");
}

CyclicEigen symmetric_eigen(CyclicMatrix a) {
  if (!a.is_spread()) return on_one_rank(symmetric_eigen(std::move(a.local())));
  const int size = a.rows();
  CyclicEigen eigen{Vector(size), CyclicMatrix(a.comm(), size, size)};
  const BlacsGrid grid(a);
  const std::array layout = grid.describe(a);
  const int integer_count = 7 * size + 8 * a.grid()[0] + 2;
  std::vector<int> integers(integer_count);
  // The query leaves out what the last step, pdormtr, needs.
  const int for_the_last_step = a.block() * (2 * size + 2 * a.block());
  with_workspace(a.comm(), "pdsyevd", for_the_last_step, [&](double* work, Int length, int* info) {
    pdsyevd_("V", "U", &size, a.local().data(), &one, &one, layout.data(), eigen.values.data(),
             eigen.vectors.local().data(), &one, &one, layout.data(), work, length, integers.data(),
             &integer_count, info, 1, 1);
  });
  return eigen;
}

CyclicEigen eigen_of_gram(CyclicMatrix a) {
  if (!a.is_spread()) return on_one_rank(eigen_of_gram(std::move(a.local())));
  const int size = a.rows();
  CyclicEigen eigen{Vector(size), CyclicMatrix(a.comm(), size, size)};
  const BlacsGrid grid(a);
  const std::array layout = grid.describe(a);
  with_workspace(a.comm(), "pdgesvd", 0, [&](double* work, Int length, int* info) {
    pdgesvd_("V", "N", &size, &size, a.local().data(), &one, &one, layout.data(),
             eigen.values.data(), eigen.vectors.local().data(), &one, &one, layout.data(), nullptr,
             &one, &one, layout.data(), work, length, info, 1, 1);
  });
  for (double& value : eigen.values) value *= value;
  return eigen;
}

void orthonormalise_rows(CyclicMatrix& a) {
  if (!a.is_spread()) return orthonormalise_rows(a.local());
  const int length = a.cols();
  const int count = a.rows();
  const BlacsGrid grid(a);
  const std::array layout = grid.describe(a);
  Vector reflectors(count);
  with_workspace(a.comm(), "pdgeqrf", 0, [&](double* work, Int size, int* info) {
    pdgeqrf_(&length, &count, a.local().data(), &one, &one, layout.data(), reflectors.data(), work,
             size, info);
  });
  with_workspace(a.comm(), "pdorgqr", 0, [&](double* work, Int size, int* info) {
    pdorgqr_(&length, &count, &count, a.local().data(), &one, &one, layout.data(),
             reflectors.data(), work, size, info);
  });
}

}  // namespace eigenbayes::detail
