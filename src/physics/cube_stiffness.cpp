#include "physics/cube_stiffness.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

CubeStiffness::CubeStiffness(const Tabulation& axis)
    : side_(axis.values.rows()),
      after_x_(side_ * side_, side_ * side_),
      after_y_(side_ * side_ * side_, side_ * side_),
      entries_(side_ * side_, side_ * side_ * side_ * side_) {
  const std::array tables{&axis.values, axis.derivatives.data()};
  for (int left = 0; left < 2; ++left) {
    for (int right = 0; right < 2; ++right) {
      Matrix& products = products_[left][right] = Matrix(side_ * side_, side_);
      for (int pair = 0; pair < products.rows(); ++pair) {
        for (int q = 0; q < side_; ++q)
          products(pair, q) = (*tables[left])(q, pair / side_) * (*tables[right])(q, pair % side_);
      }
    }
  }
}

// Points and functions are numbered with x fastest. Each stage turns one axis's points into pairs.
void CubeStiffness::add(int k, int l, std::span<const double> weights) {
  const auto along = [&](int axis) -> const Matrix& {
    return products_[axis == k ? 1 : 0][axis == l ? 1 : 0];
  };
  const int pairs = side_ * side_;
  multiply({weights.data(), pairs, side_, side_}, Op::plain, along(0), Op::transposed, after_x_);
  for (int z = 0; z < side_; ++z) {
    multiply(along(1), Op::plain, after_x_.view().row_range(z * side_, side_), Op::plain,
             after_y_.view().row_range(z * pairs, pairs));
  }
  add_rows({after_y_.data(), side_, entries_.cols(), entries_.cols()}, along(2), entries_);
}

int CubeStiffness::place(int i, int j) const {
  int place = 0;
  for (int step = side_ * side_; step > 0; step /= side_)
    place = (place * side_ + i / step % side_) * side_ + j / step % side_;
  return place;
}

}  // namespace eigenbayes::detail
