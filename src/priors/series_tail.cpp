#include "priors/series_tail.hpp"

#include <cmath>
#include <numeric>

namespace eigenbayes::detail {
namespace {

/// Eigenvalues of a Gram matrix below this share of its largest are rounding.
constexpr double rounding_share = 1e-11;
/// The kernel between points is good to about this share of its peak, where the walls are curved.
constexpr double kernel_accuracy = 1e-7;
/// A functional's direction is added unless it holds less than this share of its prior variance.
constexpr double functional_share = 1e-12;
/// Points are solved for this many at a time.
constexpr int points_at_once = 8 * lanes;

/// The tail's variance by formula is good to a percent or two. Where the remainder is less than
/// these shares of it, that is too little, and solves give both on the same footing.
constexpr double doubtful_on_a_map = 0.4;
constexpr double doubtful_at_a_point = 0.8;
/// How many points get solves of their own. The corrections of the others are interpolated.
constexpr int most_solved_on_a_map = 192;
constexpr int most_solved_points = 1024;
/// On a large mesh fewer do: this number over the entries of all its cells' matrices.
constexpr double entries_for_solves = 1e8;
constexpr int least_solved = 6 * lanes;
/// Interpolation cannot be trusted to leave less than this share of the formula's own correction.
constexpr double least_interpolated = 0.02;

Matrix side_by_side(const Matrix& left, ConstView right) {
  Matrix both(right.rows, left.cols() + right.cols);
  copy(left, both);
  copy(right, both.view().col_range(left.cols(), right.cols));
  return both;
}

/// The rows of a block on the nodes that are in this rank's share.
template <class Block>
auto rows_in(Range share, Block& block) {
  return block.view().row_range(static_cast<int>(share.begin), share.size());
}

/// T with T' gram T = I, from the eigenvalues above `floor`, the largest first.
Matrix whitening(Matrix gram, double floor, const Comm& world) {
  const int size = gram.rows();
  // Adding the transpose makes it symmetric, and doubles the eigenvalues.
  add_scaled(1, transposed(gram).values(), gram.values());
  SymmetricEigen eigen = symmetric_eigen(std::move(gram));
  // Ranks on different processors could pick different eigenvectors.
  world.broadcast(eigen.values);
  world.broadcast_in_place(eigen.vectors.values());
  const double least = std::max(2 * floor, rounding_share * eigen.values.back());
  const auto kept =
      static_cast<int>(std::ranges::count_if(eigen.values, [&](double v) { return v > least; }));
  Matrix result(size, kept);
  for (int k = 0; k < kept; ++k) {
    const std::span<const double> vector = eigen.vectors.row(size - 1 - k);
    const double peak = std::ranges::max(vector, {}, [](double v) { return std::abs(v); });
    const double factor = std::copysign(std::sqrt(2 / eigen.values[size - 1 - k]), peak);
    for (int i = 0; i < size; ++i) result(i, k) = factor * vector[i];
  }
  return result;
}

}  // namespace

/// A site whose remainder is a small difference.
struct SeriesTail::Doubt {
  Point x;
  double share;  ///< of the tail that remains
  double time;   ///< from which on the mesh resolves the heat kernel there
  int rank;
  int site;
};

SeriesTail::SeriesTail(const Space& space, const SystemFamily& family, ProcessGrid grid,
                       const Series& series)
    : space_(space),
      grid_(std::move(grid)),
      series_(series),
      variance_(*series.tail_variance),
      alpha_(variance_.alpha()),
      last_variance_(std::pow(series.weights.values.back(), 2)),
      power_(space, family, series.weights.shift, variance_.unit(), grid_.ensemble, &series.basis,
             series.modes),
      share_(series.basis.vectors.share()),
      loads_(share_.size(), 0),
      functions_(share_.size(), 0) {}

/// stored' block
Matrix SeriesTail::products(const Matrix& stored, const Matrix& block) const {
  Matrix result = product(stored, rows_in(share_, block), Op::transposed);
  grid_.world.sum_in_place(result.values());
  return result;
}

/// stored coefficients, on all the nodes
Matrix SeriesTail::expand(const Matrix& stored, const Matrix& coefficients) const {
  Matrix block(space_.size(), coefficients.cols());
  multiply(stored, Op::plain, coefficients, Op::plain, rows_in(share_, block));
  grid_.ensemble.sum_in_place(block.values());
  space_.layout().update_ghosts(block);
  return block;
}

// Twice, since the loads may lie almost wholly along the added ones.
Matrix SeriesTail::without_added(Matrix loads) const {
  for (int pass = 0; pass < 2 && loads_.cols() > 0; ++pass)
    add_scaled(-1, expand(loads_, products(functions_, loads)).values(), loads.values());
  return loads;
}

void SeriesTail::keep(const Matrix& loads, const Matrix& functions, const Matrix& gram,
                      double floor) {
  const Matrix transform = whitening(gram, floor, grid_.world);
  loads_ = side_by_side(loads_, product(rows_in(share_, loads), transform));
  functions_ = side_by_side(functions_, product(rows_in(share_, functions), transform));
}

Matrix SeriesTail::add_loads(Matrix loads, double floor) {
  // The large part along the modes would drown the tail's in rounding.
  loads = without_added(power_.without_lowest(std::move(loads)));
  const Matrix functions = later_times(loads, 0);
  Matrix gram = products(Matrix(rows_in(share_, loads)), functions);
  keep(loads, functions, gram, floor);
  return gram;
}

void SeriesTail::add_functionals(Matrix loads) {
  Matrix head = power_.along_lowest(loads);
  scale_rows(head, series_.weights.values);
  const Vector total =
      combine(column_dots(head, head), 1, space_.layout().dots(loads, later_times(loads, 0)));
  Vector factors;
  for (const double variance : total) factors.push_back(variance > 0 ? 1 / std::sqrt(variance) : 0);
  scale_columns(loads, factors);
  add_loads(std::move(loads), functional_share);
}

/// The loads times the part of C that belongs to the times after this one.
Matrix SeriesTail::later_times(const Matrix& loads, double time) {
  Matrix functions = power_.apply_after(alpha_, time, loads);
  for (double& value : functions.values()) value *= last_variance_;
  return functions;
}

// The covariance of a point's value with the field is the sum of a part on the mesh, for the times
// that it resolves, and of the kernel for the shorter ones.
void SeriesTail::add_points(std::span<const Point> points, const Located& located, double floor) {
  double time = 0;
  for (const Site& site : located.sites)
    time = std::max(time, power_.resolved_time(site.cell, alpha_, variance_.split_time()));
  const TailVariance::ShortTimes& part =
      at_points_.emplace(variance_.short_times(space_.comm().max(time)));
  const auto count = static_cast<int>(points.size());
  const SparseRows evaluation = space_.evaluation(located.sites);
  Matrix on_mesh(share_.size(), count);
  Matrix gram(count, count);
  for (int first = 0; first < count; first += points_at_once) {
    const int width = std::min(points_at_once, count - first);
    std::vector<Site> sites;
    std::vector<int> columns;
    for (int k = 0; k < located.entries.size(); ++k) {
      const int column = located.entries.positions[k] - first;
      if (column < 0 || column >= width) continue;
      sites.push_back(located.sites[k]);
      columns.push_back(column);
    }
    const Matrix loads = power_.point_loads(sites, columns, width);
    Matrix functions = later_times(loads, part.end);
    Matrix head = power_.along_lowest(loads);
    scale_rows(head, part.of_modes);
    add_scaled(-last_variance_, power_.from_lowest(head).values(), functions.values());
    add_scaled(-1, expand(functions_, products(functions_, loads)).values(), functions.values());
    copy(rows_in(share_, functions).col_range(0, width), on_mesh.view().col_range(first, width));
    const Matrix values = evaluation * functions;
    for (int k = 0; k < values.rows(); ++k)
      std::copy_n(values.row(k).begin(), width, &gram(located.entries.positions[k], first));
  }
  space_.comm().sum_in_place(gram.values());

  double peak = 0;
  for (int j = 0; j < count && part.end > 0; ++j) {
    const LocalBox& box = point_boxes_.emplace_back(variance_.box_at(points[j]));
    for (int i = 0; i < count; ++i) {
      if (norm(points[i] - points[j]) < part.kernel.range())
        gram(i, j) += last_variance_ * part.kernel(box, points[i]);
    }
    peak = std::max(peak, gram(j, j));
  }
  whitening_ = whitening(std::move(gram), std::max(floor, kernel_accuracy * peak), grid_.world);
  point_functions_ = product(on_mesh, whitening_);
  located_ = located;
}

void SeriesTail::copy_functions(View into) const {
  copy(functions_, into);
  copy(point_functions_, into.col_range(functions_.cols(), point_functions_.cols()));
}

void SeriesTail::complete(const SiteList& list, Range share, View rows) const {
  const View of_points =
      rows.col_range(rows.cols - point_functions_.cols(), point_functions_.cols());
  for (int i = 0; i < rows.rows; ++i) {
    if (!list.is_pointwise(share.begin + i)) {
      set_zero(of_points.row_range(i, 1));
      continue;
    }
    const Point& x = list.sites[share.begin + i].x;
    for (int j = 0; j < std::ssize(point_boxes_); ++j) {
      if (norm(x - point_boxes_[j].origin) >= at_points_->kernel.range()) continue;
      add_scaled(last_variance_ * at_points_->kernel(point_boxes_[j], x), whitening_.row(j),
                 of_points.row(i));
    }
  }
}

bool SeriesTail::is_near_a_point(const Point& x) const {
  return std::ranges::any_of(point_boxes_, [&](const LocalBox& box) {
    return norm(x - box.origin) < at_points_->kernel.range() / 4;
  });
}

/// The tail's variance at the chosen sites, on every rank.
Vector SeriesTail::exact_tails(std::span<const Doubt> chosen, std::span<const Site> sites) {
  Vector tails(chosen.size());
  for (std::size_t first = 0, end = 0; first < chosen.size(); first = end) {
    const double time = chosen[first].time;
    std::vector<Site> mine;
    std::vector<int> columns;
    for (; end < chosen.size() && end - first < points_at_once && chosen[end].time == time; ++end) {
      if (chosen[end].rank != space_.comm().rank()) continue;
      mine.push_back(sites[chosen[end].site]);
      columns.push_back(static_cast<int>(end - first));
    }
    const Matrix loads = power_.point_loads(mine, columns, static_cast<int>(end - first));
    const Vector later = space_.layout().dots(loads, later_times(loads, time));
    const Matrix modes = transposed(power_.along_lowest(loads));
    const TailVariance::ShortTimes part = variance_.short_times(time);
    for (std::size_t k = first; k < end; ++k) {
      // Beside a point that has a coordinate, the kernel must be the very one that made it.
      const Point& x = chosen[k].x;
      tails[k] =
          later[k - first] +
          last_variance_ * variance_.variance(part, x, modes.row(static_cast<int>(k - first)),
                                              !is_near_a_point(x));
    }
  }
  return tails;
}

void SeriesTail::settle_doubts(const SiteList& list, const Vector& tails, Vector& remainders) {
  const bool is_map = list.remainder == SiteList::Remainder::for_a_map;
  std::vector<Doubt> doubts;
  for (int s = 0; s < std::ssize(tails); ++s) {
    if (!(remainders[s] < (is_map ? doubtful_on_a_map : doubtful_at_a_point) * tails[s])) continue;
    const Site& site = list.sites[s];
    doubts.push_back({site.x, remainders[s] / tails[s],
                      is_near_a_point(site.x)
                          ? at_points_->end
                          : power_.resolved_time(site.cell, alpha_, variance_.split_time()),
                      space_.comm().rank(), s});
  }
  const std::vector<Doubt> all = space_.comm().all_gather<Doubt>(doubts);

  // Each next site is the one for which the nearest solved one would serve worst. The shares are
  // rounded, so that the choice does not depend on the layout.
  std::vector<Doubt> chosen;
  Vector gaps(all.size(), space_.mesh().bounds().diameter());
  const auto entries =
      static_cast<double>(space_.mesh().total_cells()) * std::pow(space_.element().size(), 2);
  const auto affordable = static_cast<int>(
      std::clamp<double>(entries_for_solves / entries, least_solved, most_solved_points));
  const int most = std::min({is_map ? most_solved_on_a_map : most_solved_points, affordable,
                             static_cast<int>(all.size())});
  while (std::ssize(chosen) < most) {
    const auto need = [&](std::size_t k) {
      return std::pair(static_cast<float>(gaps[k] / std::max(std::round(20 * all[k].share), 1.0)),
                       all[k].x);
    };
    std::size_t worst = 0;
    for (std::size_t k = 1; k < all.size(); ++k) worst = need(k) > need(worst) ? k : worst;
    chosen.push_back(all[worst]);
    for (std::size_t k = 0; k < all.size(); ++k)
      gaps[k] = std::min(gaps[k], norm(all[k].x - all[worst].x));
    gaps[worst] = -1;
  }
  std::ranges::stable_sort(chosen, {}, &Doubt::time);
  const Vector exact = exact_tails(chosen, list.sites);
  Vector corrections(chosen.size());
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    if (chosen[k].rank == space_.comm().rank()) corrections[k] = exact[k] - tails[chosen[k].site];
  }
  space_.comm().sum_in_place(corrections);

  // The formula's error is smooth, so inverse distances interpolate it.
  for (const Doubt& doubt : doubts) {
    double sum = 0;
    double total = 0;
    double nearest = infinity;
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      const double distance = norm(chosen[k].x - doubt.x) / space_.mesh().bounds().diameter();
      const double weight = std::pow(distance + 1e-12, -4);
      sum += weight * corrections[k];
      total += weight;
      nearest = std::min(nearest, distance);
    }
    double& remainder = remainders[doubt.site] += sum / total;
    if (nearest > 0) remainder = std::max(remainder, least_interpolated * std::abs(sum / total));
  }
}

Vector SeriesTail::remainder(const SiteList& list, Range share, ConstView rows) {
  Vector tails(rows.rows);
  for (int i = 0; i < rows.rows; ++i)
    tails[i] =
        last_variance_ * variance_(list.sites[share.begin + i].x, rows.row(i).first(series_.modes));
  const Vector explained = row_squares(rows.col_range(series_.modes, added()));
  Vector remainders = grid_.ensemble.all_gather<double>(combine(tails, -1, explained));
  if (added() > 0 && list.remainder != SiteList::Remainder::estimated)
    settle_doubts(list, grid_.ensemble.all_gather<double>(tails), remainders);
  for (double& value : remainders) value = std::max(value, 0.0);
  return remainders;
}

Matrix SeriesTail::remainder_draws(std::uint64_t seed, Purpose purpose, int first, int count) {
  Matrix draws = power_.apply(alpha_ / 2, power_.white_noise(seed, purpose, first, count));
  for (double& value : draws.values()) value *= std::sqrt(last_variance_);
  add_scaled(-1, expand(functions_, products(loads_, draws)).values(), draws.values());
  if (has_points()) remove_points(draws);
  return draws;
}

// What is left of a draw once it is kriged from its own values at the points.
void SeriesTail::remove_points(Matrix& draws) {
  if (completed_functions_.cols() == 0) {
    const std::vector<Site> nodes = space_.owned_sites();
    completed_functions_ = point_functions_;
    complete({nodes, {0, std::ssize(nodes)}}, share_, completed_functions_);
  }
  const Matrix mine = space_.values_at(located_.sites, draws);
  Matrix values(located_.entries.total, draws.cols());
  for (int k = 0; k < mine.rows(); ++k)
    std::ranges::copy(mine.row(k), values.row(located_.entries.positions[k]).begin());
  space_.comm().sum_in_place(values.values());
  add_scaled(-1, expand(completed_functions_, product(whitening_, values, Op::transposed)).values(),
             draws.values());
}

}  // namespace eigenbayes::detail
