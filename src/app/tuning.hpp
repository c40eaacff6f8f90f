#pragma once

// Settings of BLAS and malloc, which hold for the whole process.
namespace eigenbayes::detail {

/// Limits BLAS to one thread, unless OPENBLAS_NUM_THREADS is set. Returns how many it had.
int limit_blas_threads();
void set_blas_threads(int count);

/// Has malloc keep the pages of middling blocks for reuse, and give those of large ones back.
void tune_allocator();

}  // namespace eigenbayes::detail
