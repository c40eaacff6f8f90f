#include "inference/affine_map.hpp"

namespace eigenbayes::detail {

void AffineMap::evaluate(ConstView z, View values) const {
  apply(z, values);
  add_to_columns(offset_, values);
}

Vector AffineMap::operator()(std::span<const double> z) const {
  Vector values(size());
  evaluate(as_column(z), as_writable_column(values));
  return values;
}

DenseMap::DenseMap(Matrix rows, Vector offset) : AffineMap(rows.cols(), std::move(offset)) {
  auto stored = std::make_shared<const Matrix>(std::move(rows));
  share_ = stored->view();
  owner_ = std::move(stored);
}

DenseMap::DenseMap(ConstView share, Vector scales, Vector offset, Comm ensemble,
                   std::shared_ptr<const void> owner)
    : AffineMap(share.cols, std::move(offset)),
      owner_(std::move(owner)),
      share_(share),
      scales_(std::move(scales)),
      ensemble_(std::move(ensemble)) {}

void DenseMap::copy_rows(int first, View into) const {
  copy(share_.row_range(first, into.rows), into);
  if (!scales_.empty()) scale_columns(into, scales_);
}

void DenseMap::apply(ConstView z, View values) const {
  Matrix scaled;
  if (!scales_.empty()) {
    scale_rows(scaled = Matrix(z), scales_);
    z = scaled;
  }
  if (ensemble_.size() == 1) {
    multiply(share_, Op::plain, z, Op::plain, values);
    return;
  }
  const Vector all = ensemble_.all_gather<double>(product(share_, z).values());
  std::copy(all.begin(), all.end(), values.data);
}

void DenseMap::apply_transposed(ConstView weights, View z) const {
  const auto first = static_cast<int>(ensemble_.share(size()).begin);
  multiply(share_, Op::transposed, weights.row_range(first, share_.rows), Op::plain, z);
  ensemble_.sum_in_place(z.values());
  if (!scales_.empty()) scale_rows(z, scales_);
}

double DenseMap::cost() const { return dense_product_cost(size(), dimension()); }

void for_each_column_block(const AffineMap& map, Op op,
                           const std::function<void(int, ConstView)>& visit) {
  constexpr int at_once = 2 * lanes;
  const int all = op == Op::plain ? map.dimension() : map.size();
  for (int first = 0; first < all; first += at_once) {
    const int count = std::min(at_once, all - first);
    Matrix units(all, block_width(count));
    for (int k = 0; k < count; ++k) units(first + k, k) = 1;
    Matrix columns(op == Op::plain ? map.size() : map.dimension(), units.cols());
    op == Op::plain ? map.apply(units, columns) : map.apply_transposed(units, columns);
    visit(first, columns.view().col_range(0, count));
  }
}

Matrix entries_of(const AffineMap& map, Op products, Op form) {
  Matrix entries =
      form == Op::plain ? Matrix(map.size(), map.dimension()) : Matrix(map.dimension(), map.size());
  for_each_column_block(map, products, [&](int first, ConstView columns) {
    products == form ? copy(columns, entries.view().col_range(first, columns.cols))
                     : transpose(columns, entries.view().row_range(first, columns.cols));
  });
  return entries;
}

std::shared_ptr<const AffineMap> multiplied_out(const AffineMap& map, Op op) {
  return std::make_shared<DenseMap>(entries_of(map, op, Op::plain), map.offset());
}

void LeadingCoordinates::apply(ConstView z, View values) const {
  copy(z.row_range(0, size()), values);
  scale_rows(values, scales_);
}

void LeadingCoordinates::apply_transposed(ConstView weights, View z) const {
  set_zero(z);
  apply(weights, z.row_range(0, size()));
}

}  // namespace eigenbayes::detail
