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
  if (rounded_.empty()) rounded_.assign(fields_.values().begin(), fields_.values().end());
  return {rounded_.data(), dimension(), size(), size()};
}

void DenseRoot::apply(ConstView z, View values) const {
  if (!is_rounded_for(values)) return multiply(fields_, Op::transposed, z, Op::plain, values);
  const Matrix coefficients = transposed(z.row_range(0, dimension()));
  Matrix sums(batch_width, size());
  kernels().add_float_rows(rounded(), strided(coefficients.view()), strided(sums.view()));
  transpose(sums, values);
}

void DenseRoot::apply_transposed(View values, View z) const {
  if (!is_rounded_for(values)) return multiply(fields_, Op::plain, values, Op::plain, z);
  const Matrix vectors = transposed(values.row_range(0, size()));
  Matrix dots(batch_width, dimension());
  kernels().dots_with_float_rows(rounded(), strided(vectors.view()), strided(dots.view()));
  transpose(dots, z);
}

}  // namespace eigenbayes::detail
