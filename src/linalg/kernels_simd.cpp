// Compiled once for each instruction set; KERNEL_SET names the table that it defines.
#include "linalg/simd_blocks.hpp"
#include "linalg/simd_elementwise.hpp"
#include "linalg/simd_factor.hpp"
#include "linalg/simd_product.hpp"
#include "linalg/simd_smoothing.hpp"
#include "linalg/simd_solve.hpp"

namespace eigenbayes::detail {

extern const Kernels KERNEL_SET;
const Kernels KERNEL_SET = {sparse_product, factorise,      forward,
                            backward,       smoothing_step, block_inner_products,
                            block_product,  project_block,  subtract_combination,
                            sparse_dot,     crossed_dots,   exponential,
                            softplus,       all_within};

}  // namespace eigenbayes::detail
