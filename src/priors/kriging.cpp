#include "priors/kriging.hpp"

#include <array>
#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// The size of a conditioning set in one, two and three dimensions.
constexpr std::array usual_neighbours{12, 30, 50};
/// Smoother fields are screened less by their nearest neighbours, and get half as many again.
constexpr double smooth_nu = 3;
/// A trace of independent noise keeps the smoothest kernels' systems solvable. It must exceed the
/// error of the kernel's table.
constexpr double usual_nugget = 1e-6;
/// It blurs a point whose variance, given the earlier points, is less than this many nuggets.
constexpr double clear_of_nugget = 100;

}  // namespace

MaternKernel kernel_for(double nu, double length, double neglected) {
  return {nu, length, neglected < usual_nugget};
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
