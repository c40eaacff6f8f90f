#include "priors/matern_root.hpp"

#include <optional>

#include "priors/kriging.hpp"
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

}  // namespace eigenbayes::detail
