#pragma once

#include "linalg/cyclic_matrix.hpp"

namespace eigenbayes::detail {

// As in dense.hpp, for matrices over the same ranks. All are collective. Of a symmetric matrix,
// only the lower triangle is read.

void multiply(const CyclicMatrix& a, Op op_a, const CyclicMatrix& b, Op op_b, CyclicMatrix& c,
              double alpha = 1, double beta = 0);
CyclicMatrix product(const CyclicMatrix& a, const CyclicMatrix& b, Op op_a = Op::plain,
                     Op op_b = Op::plain);

[[nodiscard]] bool cholesky(CyclicMatrix& a);
void invert_lower(CyclicMatrix& lower);

struct CyclicEigen {
  Vector values;         ///< ascending
  CyclicMatrix vectors;  ///< row j belongs to value j
};
CyclicEigen symmetric_eigen(CyclicMatrix a);
/// Its values may come in any order.
CyclicEigen eigen_of_gram(CyclicMatrix a);

/// The rows' signs are arbitrary.
void orthonormalise_rows(CyclicMatrix& a);

}  // namespace eigenbayes::detail
