#include "inference/outside_subspace.hpp"

#include "core/random.hpp"
#include "inference/gaussian_marginals.hpp"
#include "linalg/sparse.hpp"

namespace eigenbayes::detail {
namespace {

/// Variances are computed exactly if that takes fewer multiplications: about a second.
constexpr double affordable_cost = 2e9;
constexpr int columns_at_once = 2 * lanes;
constexpr int rows_at_once = 1024;
/// The probes in which each coordinate takes part. With fewer, two large ones that meet would spoil
/// an entry.
constexpr int probes_of_a_coordinate = 8;
static_assert(draws_for_variances % probes_of_a_coordinate == 0);

/// Visits V' a block at a time, with the number of its first column and how many it has.
void for_each_direction_block(const CyclicMatrix& directions,
                              const std::function<void(int first, int count, View block)>& visit) {
  Matrix block(directions.cols(), columns_at_once);
  directions.for_each_panel([&](int at, ConstView panel) {
    for (int first = 0; first < panel.rows; first += columns_at_once) {
      const int count = std::min(columns_at_once, panel.rows - first);
      transpose(panel.row_range(first, count), block);
      visit(at + first, count, block);
    }
  });
}

/// A sparse S whose S S' has the expectation I (Kane and Nelson 2014).
SparseRows sparse_signs(int rows) {
  constexpr int choices = draws_for_variances / probes_of_a_coordinate;
  const double size = 1 / std::sqrt(probes_of_a_coordinate);
  Random random(0, Purpose::test_field);
  SparseRows signs;
  for (int i = 0; i < rows; ++i) {
    for (int group = 0; group < probes_of_a_coordinate; ++group) {
      const std::uint64_t bits = random();
      signs.add(group * choices + static_cast<int>(bits / 2 % choices),
                bits % 2 == 0 ? size : -size);
    }
    signs.end_row();
  }
  return signs;
}

/// sums += factor times the inner product of each row of `a` with the same row of `b`.
void add_row_dots(ConstView a, ConstView b, double factor, std::span<double> sums) {
  for (int i = 0; i < a.rows; ++i) {
    double sum = 0;
    for (int j = 0; j < a.cols; ++j) sum += a(i, j) * b(i, j);
    sums[i] += factor * sum;
  }
}

/// The squares of the rows of A S - L C, with L = A V' and C = V S. Multiplied out, they need no
/// dense product with the probes.
Vector estimated_variances(const AffineMap& map, const CyclicMatrix& directions,
                           const Matrix& loadings) {
  const SparseRows signs = sparse_signs(map.dimension());
  const SparseRows probes = transposed(signs, draws_for_variances);
  Vector variances(map.size());
  Matrix block(map.dimension(), columns_at_once);
  Matrix images(map.size(), columns_at_once);
  for (int first = 0; first < draws_for_variances; first += columns_at_once) {
    block.set_zero();
    for (int k = 0; k < std::min(columns_at_once, draws_for_variances - first); ++k)
      probes.add_row(first + k, std::array{1.0}, block.view().col_range(k, 1));
    map.apply(block, images);
    add_row_dots(images, images, 1, variances);
  }
  Matrix along(draws_for_variances, directions.rows());  // C'
  for_each_direction_block(directions, [&](int first, int count, View columns) {
    Matrix part(draws_for_variances, columns_at_once);
    signs.add_transposed(columns, part);
    copy(part.view().col_range(0, count), along.view().col_range(first, count));
    signs.apply(part, block);
    map.apply(block, images);
    add_row_dots(loadings.view().col_range(first, count), images, -2, variances);
  });
  const Matrix squared = gram(along);
  for (int first = 0; first < map.size(); first += rows_at_once) {
    const ConstView rows =
        loadings.view().row_range(first, std::min(rows_at_once, map.size() - first));
    add_row_dots(rows, product(rows, squared), 1, std::span(variances).subspan(first));
  }
  return variances;
}

Vector exact_variances(const AffineMap& map, const Matrix& loadings) {
  Vector variances(map.size());
  if (map.size() < map.dimension()) {
    for_each_column_block(map, Op::transposed, [&](int first, ConstView rows) {
      std::ranges::copy(column_dots(rows, rows), variances.begin() + first);
    });
  } else {
    for_each_column_block(map, Op::plain, [&](int /*first*/, ConstView images) {
      add_row_dots(images, images, 1, variances);
    });
  }
  add_row_dots(loadings, loadings, -1, variances);
  return variances;
}

}  // namespace

Matrix loadings_on(const AffineMap& map, const CyclicMatrix& directions) {
  Matrix loadings(map.size(), directions.rows());
  Matrix images(map.size(), columns_at_once);
  for_each_direction_block(directions, [&](int first, int count, View block) {
    map.apply(block, images);
    copy(images.view().col_range(0, count), loadings.view().col_range(first, count));
  });
  return loadings;
}

Vector outside_variances(const AffineMap& map, const CyclicMatrix& directions,
                         const Matrix& loadings, const Comm& sharing) {
  const int products = std::min(map.size(), map.dimension());
  const bool is_dear =
      sharing.any(products > draws_for_variances && products * map.cost() > affordable_cost);
  Vector variances =
      is_dear ? estimated_variances(map, directions, loadings) : exact_variances(map, loadings);
  for (double& value : variances) value = std::max(value, 0.0);
  return variances;
}

Matrix prior_covariance(const AffineMap& map, const Partition& entries) {
  Matrix covariance(entries.total, entries.total);
  Matrix units(map.size(), columns_at_once);
  Matrix rows(map.dimension(), columns_at_once);
  for (int first = 0; first < entries.total; first += columns_at_once) {
    const int count = std::min(columns_at_once, entries.total - first);
    units.set_zero();
    for (int i = 0; i < map.size(); ++i) {
      if (const int k = entries.positions[i] - first; k >= 0 && k < count) units(i, k) = 1;
    }
    map.apply_transposed(units, rows);
    entries.comm.sum_in_place(rows.values());
    map.apply(rows, units);
    for (int i = 0; i < map.size(); ++i)
      std::copy_n(&units(i, 0), count, &covariance(entries.positions[i], first));
  }
  entries.comm.sum_in_place(covariance.values());
  return covariance;
}

}  // namespace eigenbayes::detail
