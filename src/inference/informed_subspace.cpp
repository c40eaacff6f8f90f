#include "inference/informed_subspace.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"
#include "inference/reshaping.hpp"
#include "linalg/dense.hpp"
#include "linalg/lanes.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int width = 2 * lanes;
/// A direction outside that moves the readings by s sigma moves a mean by about s sds. The subspace
/// grows if some s^2 is above the first, until none is above the second. The gap keeps chance from
/// making it grow at every look.
constexpr double too_much_missed = 1.6e-3;
constexpr double little_missed = 4e-4;
/// The map's own error is about the root of this, relative to its largest product.
constexpr double map_rounding = 1e-18;
/// Beyond these, the factorisations take too long and the map's columns too much memory.
constexpr int most_directions = 4000;
constexpr double most_entries = 3e8;

/// Of a block of probes. It exceeds the largest s^2 by about a sixteenth of the sum of the others.
double largest_square(const Matrix& rows) {
  return symmetric_eigen(product(rows, rows, Op::plain, Op::transposed)).values.back() / width;
}

}  // namespace

/// Rows A'w, for the whitened map A and standard normal w.
Matrix InformedSubspace::probe(const NumberedProblem& problem, const Noise& noise,
                               const ProcessGrid& grid) {
  Matrix weights(problem.sensors.size(), width);
  for (int i = 0; i < weights.rows(); ++i)
    Random(0, Purpose::range_finder, problem.sensors.positions[i], probes_)
        .fill_normal(weights.row(i));
  ++probes_;
  noise.whiten_transposed(weights);
  Matrix images(directions_.cols(), width);
  problem.map->apply_transposed(weights, images);
  problem.sensors.comm.sum_in_place(images.values());
  grid.ensemble.broadcast_in_place(images.values());
  return transposed(images);
}

void InformedSubspace::remove_inside(View rows) const {
  multiply(product(rows, directions_, Op::plain, Op::transposed), Op::plain, directions_, Op::plain,
           rows, -1, 1);
}

/// Gram and Schmidt's method, twice over, without the rows that add too little.
void InformedSubspace::append(View rows, double least_square) {
  const int before = directions_.rows();
  int count = 0;
  for (int k = 0; k < rows.rows && before + count < rows.cols; ++k) {
    const std::span<double> row = rows.row(k);
    for (int j = 0; j < 2 * count; ++j)
      add_scaled(-dot(rows.row(j % count), row), rows.row(j % count), row);
    const double square = dot(row, row);
    if (square <= least_square) continue;
    for (int i = 0; i < rows.cols; ++i) rows(count, i) = row[i] / std::sqrt(square);
    ++count;
  }
  Matrix added(rows.row_range(0, count));
  remove_inside(added);
  orthonormalise_rows(added);
  Matrix all(before + count, rows.cols);
  copy(directions_, all.view().row_range(0, before));
  copy(added, all.view().row_range(before, count));
  directions_ = std::move(all);
}

bool InformedSubspace::extend(const NumberedProblem& problem, const Noise& noise,
                              const Reshaping* reshaping, const ProcessGrid& grid, Log& log) {
  const int before = directions_.rows();
  while (directions_.rows() < directions_.cols()) {
    Matrix rows = probe(problem, noise, grid);
    const double floor = map_rounding * dot(rows.values(), rows.values());
    if (!std::isfinite(floor)) break;
    remove_inside(rows);
    remove_inside(rows);
    const double missed = largest_square(rows);
    // The prior's variance along what is missed.
    const double gain = reshaping != nullptr && missed > 0
                            ? largest_square(reshaping->of_rows(rows, Op::transposed)) / missed
                            : 1;
    const int rank = directions_.rows();
    if (missed < (rank == before ? too_much_missed : little_missed) / gain + floor) break;
    if (rank >= std::min<double>(most_directions, most_entries / problem.sensors.total)) {
      fail(
          "the {} readings inform more than {} combinations of the unknown fields and histories, "
          "which is too many to hold. Give those smoother priors, or use fewer readings",
          problem.sensors.total, rank);
    }
    append(rows, little_missed / gain + floor);
    if (directions_.rows() == rank) break;
    log.progress(fmt::format("numbers: the data inform {} directions", directions_.rows()));
    log.stopping_point();
  }
  return directions_.rows() > before;
}

}  // namespace eigenbayes::detail
