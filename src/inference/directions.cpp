#include "inference/directions.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Eigenvalues of a Gram matrix below this share of its largest are rounding.
constexpr double rounding_share = 1e-12;

}  // namespace

Matrix Directions::block(int first, int width) const {
  Matrix result(dimension_, width);
  const int count = std::min(width, size() - first);
  if (rows_ && count > 0)
    transpose(rows_->view().row_range(first, count), result.view().col_range(0, count));
  for (int k = 0; k < count && !rows_; ++k) result(first + k, k) = 1;
  return result;
}

Vector Directions::along(std::span<const double> vector) const {
  return rows_ ? product(*rows_, vector) : Vector(vector.begin(), vector.end());
}

void Directions::remove_from(Matrix& block) const {
  if (!rows_) return block.set_zero();
  if (size() > 0) multiply(*rows_, Op::transposed, product(*rows_, block), Op::plain, block, -1, 1);
}

int Directions::extend(Matrix block, double floor, const Comm& comm) {
  if (!rows_) return 0;
  remove_from(block);
  const SymmetricEigen eigen = symmetric_eigen(gram(block));
  const double least = std::max(floor * block.cols(), rounding_share * eigen.values.back());
  auto count = std::min(
      dimension_ - size(),
      static_cast<int>(std::ranges::count_if(eigen.values, [&](double v) { return v > least; })));
  comm.broadcast(count);
  if (count == 0) return 0;
  Matrix kept = product(block, eigen.vectors.view().row_range(block.cols() - count, count),
                        Op::plain, Op::transposed);
  // Again, since the block may have lain almost wholly along the earlier ones.
  remove_from(kept);
  Matrix added = transposed(kept);
  orthonormalise_rows(added);
  comm.broadcast_in_place(added.values());

  Matrix all(size() + count, dimension_);
  copy(*rows_, all);
  copy(added, all.view().row_range(size(), count));
  rows_ = std::move(all);
  return count;
}

}  // namespace eigenbayes::detail
