#include "priors/matern_root.hpp"

#include <optional>

#include "core/error.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/maximin_order.hpp"
#include "priors/vecchia_root.hpp"

namespace eigenbayes::detail {
namespace {

/// Up to this many points even a full factor is cheap. Beyond, a dense factor of more columns would
/// cost several times as much to apply as the sparse one.
constexpr int few_points = 400;
constexpr int most_columns = 250;
/// The coarsest points, which show cheaply whether a low rank will do.
constexpr int trial_points = 1500;
/// The size of a conditioning set in one, two and three dimensions.
constexpr std::array usual_neighbours{12, 30, 50};
/// Smoother fields are screened less by their nearest neighbours, and get half as many again.
constexpr double smooth_nu = 3;
/// A trace of independent noise keeps the smoothest kernels' systems solvable. It must exceed the
/// error of the kernel's table.
constexpr double usual_nugget = 1e-6;
/// It blurs a point whose variance, given the earlier points, is less than this many nuggets.
constexpr double clear_of_nugget = 100;

/// The transposed factor, if `most` coordinates are enough.
std::optional<Matrix> pivoted_cholesky(std::span<const Point> points, const MaternKernel& kernel,
                                       double neglected, int most) {
  const auto count = static_cast<int>(points.size());
  Vector fields;
  Vector residual_variance(count, 1.0);
  for (int rank = 0;; ++rank) {
    const ConstView factor{fields.data(), rank, count, count};
    // The first of near ties, so that rounding does not pick among symmetric points.
    constexpr double tie = 1e-7;
    const double largest = *std::max_element(residual_variance.begin(), residual_variance.end());
    if (largest <= neglected) return Matrix(factor);
    if (rank == most) return std::nullopt;
    const auto pivot =
        static_cast<int>(std::find_if(residual_variance.begin(), residual_variance.end(),
                                      [&](double v) { return v > largest * (1 - tie); }) -
                         residual_variance.begin());
    Vector column(count);
    for (int i = 0; i < count; ++i) column[i] = kernel(points[i], points[pivot]);
    const double root = std::sqrt(residual_variance[pivot]);
    multiply(factor, Op::transposed, Matrix(factor.col_range(pivot, 1)).values(), column, -1 / root,
             1 / root);
    for (int i = 0; i < count; ++i) residual_variance[i] -= column[i] * column[i];
    fields.insert(fields.end(), column.begin(), column.end());
  }
}

}  // namespace

std::unique_ptr<SquareRoot> matern_root(std::span<const Point> points, const MaternOptions& options,
                                        double neglected) {
  return matern_factor(points, options, kernel_for(options.nu, options.length, neglected),
                       neglected)
      .root;
}

MaternKernel kernel_for(double nu, double length, double neglected) {
  return {nu, length, neglected < usual_nugget};
}

MaternFactor matern_factor(std::span<const Point> points, const MaternOptions& options,
                           const MaternKernel& kernel, double neglected) {
  neglected = std::max(neglected, least_neglected);
  const MaximinOrder maximin(points);
  const auto count = static_cast<int>(points.size());
  const int most = count <= few_points ? count : most_columns;
  std::vector<Point> coarse;
  for (const int i : std::span(maximin.order()).first(std::min(count, trial_points)))
    coarse.push_back(points[i]);
  std::optional<Matrix> fields;
  if (std::ssize(coarse) == count || pivoted_cholesky(coarse, kernel, neglected, most)) {
    fields = pivoted_cholesky(points, kernel, neglected, most);
  }
  if (fields) {
    const bool is_blurred = fields->rows() < count ||
                            is_near_nugget(std::ranges::max(fields->row(count - 1)), neglected);
    for (double& value : fields->values()) value *= options.sd;
    return {std::make_unique<DenseRoot>(std::move(*fields)), is_blurred};
  }
  auto root =
      std::make_unique<VecchiaRoot>(points, maximin, kernel, options, kriging_nugget(neglected));
  const bool is_blurred = is_near_nugget(root->least_sd() / options.sd, neglected);
  return {std::move(root), is_blurred};
}

int kriging_neighbours(int dim, double nu) {
  return usual_neighbours[dim - 1] * (nu > smooth_nu ? 3 : 2) / 2;
}

double kriging_nugget(double neglected) {
  return std::clamp(neglected, least_neglected, usual_nugget);
}

bool is_near_nugget(double sd, double neglected) {
  return sd < std::sqrt(clear_of_nugget * kriging_nugget(neglected));
}

Kriging krige(const Point& x, std::span<const Point> points, std::span<const int> group,
              const MaternKernel& kernel, double nugget) {
  const auto count = static_cast<int>(group.size());
  std::vector<Point> all(count + 1, x);
  for (int i = 0; i < count; ++i) all[i] = points[group[i]];
  Vector pairs(count * (count + 1) / 2);
  for (int i = 0, k = 0; i <= count; ++i) {
    for (int j = 0; j < i; ++j) pairs[k++] = inner(all[i] - all[j], all[i] - all[j]);
  }
  kernel.apply(pairs);
  Matrix correlations(count + 1, count + 1);
  for (int i = 1; i <= count; ++i) std::copy_n(&pairs[i * (i - 1) / 2], i, &correlations(i, 0));
  return krige(std::move(correlations), nugget);
}

Kriging krige(Matrix correlations, double nugget) {
  Matrix& factor = correlations;
  const int count = factor.rows() - 1;
  for (int i = 0; i <= count; ++i) factor(i, i) = 1 + nugget;
  if (!cholesky(factor))
    fail("the Matérn covariance is not positive definite. Check prior.nu and prior.length.");
  // With x last, the factor's last row is L^-1 times its covariances with the rest.
  const std::span<double> weights = factor.row(count).first(count);
  for (int i = count - 1; i >= 0; --i) {
    weights[i] /= factor(i, i);
    add_scaled(-weights[i], factor.row(i).first(i), weights);
  }
  return {{weights.begin(), weights.end()}, factor(count, count)};
}

}  // namespace eigenbayes::detail
