#include "priors/square_root.hpp"

#include "linalg/kernels.hpp"

namespace eigenbayes::detail {

bool DenseRoot::is_rounded_for(ConstView block) const {
  constexpr std::size_t cached_entries = 2'000'000;
  constexpr std::size_t most_copied_entries = 16'000'000;  // since each rank has its own copy
  const std::size_t entries = fields_.values().size();
  return block.cols == batch_width && entries > cached_entries && entries <= most_copied_entries;
}

Strided<const float> DenseRoot::rounded() const {
  if (rounded_.empty()) {
    const Vector squares = column_dots(fields_, fields_);
    for (int i = 0; i < size(); ++i) {
      if (squares[i] != 0) varying_.push_back(i);
    }
    rounded_.reserve(varying_.size() * dimension());
    for (int k = 0; k < dimension(); ++k) {
      for (const int i : varying_) rounded_.push_back(static_cast<float>(fields_(k, i)));
    }
  }
  const auto count = static_cast<int>(varying_.size());
  return {rounded_.data(), dimension(), count, count};
}

void DenseRoot::apply(ConstView z, View values) const {
  if (!is_rounded_for(values)) return multiply(fields_, Op::transposed, z, Op::plain, values);
  const Matrix coefficients = transposed(z.row_range(0, dimension()));
  const Strided<const float> fields = rounded();
  Matrix sums(batch_width, fields.cols);
  kernels().add_float_rows(fields, strided(coefficients.view()), strided(sums.view()));
  set_zero(values.row_range(0, size()));
  for (int k = 0; k < fields.cols; ++k) {
    for (int c = 0; c < batch_width; ++c) values(varying_[k], c) = sums(c, k);
  }
}

void DenseRoot::apply_transposed(View values, View z) const {
  if (!is_rounded_for(values)) return multiply(fields_, Op::plain, values, Op::plain, z);
  const Strided<const float> fields = rounded();
  const Matrix vectors = transposed(select_rows(values, varying_));
  Matrix dots(batch_width, dimension());
  kernels().dots_with_float_rows(fields, strided(vectors.view()), strided(dots.view()));
  transpose(dots, z);
}

}  // namespace eigenbayes::detail
