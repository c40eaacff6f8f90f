#include "priors/matern_root.hpp"

#include <optional>

#include "core/error.hpp"
#include "linalg/sparse.hpp"
#include "priors/matern_kernel.hpp"
#include "priors/maximin_order.hpp"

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

/// value = (weights . earlier values) + (conditional sd) z, point after point.
class VecchiaRoot final : public SquareRoot {
 public:
  VecchiaRoot(std::span<const Point> points, const MaximinOrder& maximin,
              const MaternKernel& kernel, double sd, int neighbours, double nugget)
      : order_(maximin.order()) {
    for (int k = 0; k < size(); ++k) {
      // Errors at the first, coarse points would spread to all others, so these look further.
      constexpr int coarse_points = 300;
      std::vector<int> group =
          maximin.nearest_before(order_[k], k < coarse_points ? 4 * neighbours : neighbours);
      std::sort(group.begin(), group.end());
      const Kriging found = krige(points[order_[k]], points, group, kernel, nugget);
      for (std::size_t i = 0; i < group.size(); ++i) weights_.add(group[i], found.weights[i]);
      weights_.end_row();
      conditional_sd_.push_back(sd * found.sd);
    }
  }

  double least_sd() const { return std::ranges::min(conditional_sd_); }

  int dimension() const override { return size(); }
  int size() const override { return static_cast<int>(order_.size()); }
  double cost() const override { return static_cast<double>(weights_.values.size()); }

  void apply(ConstView z, View values) const override {
    for (int k = 0; k < size() && z.cols == 1; ++k)
      values.data[order_[k]] =
          conditional_sd_[k] * z.data[k] + weights_.row_times(k, values.values());
    for (int k = 0; k < size() && z.cols > 1; ++k) {
      const View row = values.row_range(order_[k], 1);
      weights_.apply_row(k, values, row);
      add_scaled(conditional_sd_[k], z.row(k), row.values());
    }
  }

  void apply_transposed(View values, View z) const override {
    for (int k = size() - 1; k >= 0; --k) {
      const std::span<const double> row = values.row(order_[k]);
      for (int j = 0; j < z.cols; ++j) z(k, j) = conditional_sd_[k] * row[j];
      weights_.add_row(k, row, values);
    }
  }

 private:
  std::vector<int> order_;
  SparseRows weights_;
  Vector conditional_sd_;
};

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
  const double nugget = kriging_nugget(neglected);
  const double clear_sd = std::sqrt(clear_of_nugget * nugget);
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
    const bool is_blurred =
        fields->rows() < count || std::ranges::max(fields->row(count - 1)) < clear_sd;
    for (double& value : fields->values()) value *= options.sd;
    return {std::make_unique<DenseRoot>(std::move(*fields)), is_blurred};
  }
  Box box;
  for (const Point& point : points) box.include(point);
  const int dim = box.extent()[2] > 0 ? 3 : box.extent()[1] > 0 ? 2 : 1;
  auto root = std::make_unique<VecchiaRoot>(points, maximin, kernel, options.sd,
                                            kriging_neighbours(dim, options.nu), nugget);
  const bool is_blurred = root->least_sd() < options.sd * clear_sd;
  return {std::move(root), is_blurred};
}

int kriging_neighbours(int dim, double nu) {
  return usual_neighbours[dim - 1] * (nu > smooth_nu ? 3 : 2) / 2;
}

double kriging_nugget(double neglected) {
  return std::clamp(neglected, least_neglected, usual_nugget);
}

Kriging krige(const Point& x, std::span<const Point> points, std::span<const int> group,
              const MaternKernel& kernel, double nugget) {
  const auto count = static_cast<int>(group.size());
  Matrix factor(count + 1, count + 1);
  for (int i = 0; i <= count; ++i) {
    for (int j = 0; j < i; ++j)
      factor(i, j) = kernel(i < count ? points[group[i]] : x, points[group[j]]);
    factor(i, i) = 1 + nugget;
  }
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
