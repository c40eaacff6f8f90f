#include "app/tuning.hpp"

#include <cblas.h>
#include <malloc.h>

#include <cstdlib>

namespace eigenbayes::detail {

int limit_blas_threads() {
  const int before = openblas_get_num_threads();
  if (std::getenv("OPENBLAS_NUM_THREADS") == nullptr) set_blas_threads(1);
  return before;
}

void set_blas_threads(int count) { openblas_set_num_threads(count); }

void tune_allocator() {
  // Blocks of vectors come and go all the time. Keeping their pages spares the kernel clearing new
  // ones.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  // Merely loading SuperLU_DIST, as PETSc does, turns mmap off, and freed bases would stay
  // resident.
  mallopt(M_MMAP_MAX, 65536);
}

}  // namespace eigenbayes::detail
