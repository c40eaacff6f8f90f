#pragma once

#include <memory>

#include "linalg/dense.hpp"
#include "linalg/layout.hpp"

namespace eigenbayes::detail {

/// A growing list of distributed vectors in a SLEPc BV. Blocks go in and come out row-major, and
/// only their owned rows count. All calls are collective.
class KrylovBasis {
 public:
  KrylovBasis(const Layout& layout, int capacity);
  KrylovBasis(const KrylovBasis&) = delete;
  KrylovBasis& operator=(const KrylovBasis&) = delete;
  ~KrylovBasis();

  int size() const { return size_; }
  void clear() { size_ = 0; }
  void append(ConstView block);

  /// Subtracts V V' `weighted` from `block`. Row j of the result has column j's coefficients.
  /// The blocks must be `lanes` wide, and the basis a multiple of that long.
  Matrix project_out(const Matrix& weighted, Matrix& block);
  /// Replaces the vectors by the combinations that the rows of `coefficients` give.
  void recombine(const Matrix& coefficients);
  /// The vectors as columns.
  Matrix extract() const;

 private:
  struct Storage;
  std::unique_ptr<Storage> storage_;
  int size_ = 0;
};

/// The eigenpairs of a small symmetric matrix, or of a pencil with a positive definite `metric`,
/// from SLEPc's DS. Every rank of `comm` gets the root's answer.
SymmetricEigen solve_projected(const Comm& comm, ConstView matrix, const Matrix* metric = nullptr);

}  // namespace eigenbayes::detail
