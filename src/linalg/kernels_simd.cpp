// Compiled once for each instruction set; KERNEL_SET names the table that it defines.
#include "linalg/simd_batch.hpp"
#include "linalg/simd_blocks.hpp"
#include "linalg/simd_cubes.hpp"
#include "linalg/simd_elementwise.hpp"
#include "linalg/simd_factor.hpp"
#include "linalg/simd_grid.hpp"
#include "linalg/simd_product.hpp"
#include "linalg/simd_smoothing.hpp"
#include "linalg/simd_solve.hpp"
#include "linalg/simd_thin.hpp"

namespace eigenbayes::detail {

extern const Kernels KERNEL_SET;
const Kernels KERNEL_SET = {sparse_product,
                            add_transposed_product,
                            recur,
                            recur_transposed,
                            dots_with_rows<double>,
                            add_rows<double>,
                            dots_with_rows<float>,
                            add_rows<float>,
                            factorise_batch,
                            solve_batch,
                            factorise,
                            forward,
                            backward,
                            solve_rounded,
                            smoothing_step,
                            block_inner_products,
                            block_product,
                            project_block,
                            subtract_combination,
                            crossed_dots,
                            conduct_cubes,
                            cube_energies,
                            interpolate_cubes,
                            spread_cubes,
                            turn_grid,
                            exponential,
                            logarithm,
                            softplus,
                            all_within};

}  // namespace eigenbayes::detail
