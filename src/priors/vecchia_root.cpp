#include "priors/vecchia_root.hpp"

#include "linalg/kernels.hpp"
#include "priors/kriging.hpp"

namespace eigenbayes::detail {
namespace {

/// Errors at the first, coarse points would spread to all others, so these look further.
constexpr int coarse_points = 300;

/// Their large groups have the same pairs over and over, so their correlations are found once.
class CoarsePoints {
 public:
  CoarsePoints(std::span<const Point> points, std::span<const int> order,
               const MaternKernel& kernel)
      : rank_(points.size()) {
    const int count = std::min(coarse_points, static_cast<int>(order.size()));
    all_ = Matrix(count, count);
    for (int i = 0; i < count; ++i) {
      rank_[order[i]] = i;
      for (int j = 0; j < i; ++j)
        all_(i, j) = all_(j, i) = kernel(points[order[i]], points[order[j]]);
    }
  }

  /// As krige() takes them.
  Matrix correlations(std::span<const int> group, int point) const {
    const auto count = static_cast<int>(group.size());
    Matrix result(count + 1, count + 1);
    for (int i = 0; i <= count; ++i) {
      const std::span<const double> row = all_.row(rank_[i < count ? group[i] : point]);
      for (int j = 0; j < i; ++j) result(i, j) = row[rank_[group[j]]];
    }
    return result;
  }

 private:
  std::vector<int> rank_;
  Matrix all_;
};

}  // namespace

VecchiaRoot::VecchiaRoot(std::span<const Point> points, const MaximinOrder& maximin,
                         const MaternKernel& kernel, const MaternOptions& options, double nugget)
    : order_(maximin.order()) {
  Box box;
  for (const Point& point : points) box.include(point);
  const int dim = box.extent()[2] > 0 ? 3 : box.extent()[1] > 0 ? 2 : 1;
  const int neighbours = kriging_neighbours(dim, options.nu);
  for (int k = 0; k < size(); ++k) {
    std::vector<int> group =
        maximin.nearest_before(order_[k], k < coarse_points ? 4 * neighbours : neighbours);
    std::sort(group.begin(), group.end());
    for (const int point : group) weights_.add(point, 0);
    weights_.end_row();
  }
  set_entries(entries_for(points, kernel, options.sd, nugget));
}

VecchiaRoot::VecchiaRoot(const VecchiaRoot& pattern, Vector entries)
    : order_(pattern.order_), weights_{pattern.weights_.pattern, {}} {
  set_entries(std::move(entries));
}

void VecchiaRoot::set_entries(Vector entries) {
  for (const double logarithm : std::span(entries).last(size()))
    conditional_sd_.push_back(std::exp(logarithm));
  entries.resize(weights_.pattern.entries());
  weights_.values = std::move(entries);
}

Vector VecchiaRoot::entries_for(std::span<const Point> points, const MaternKernel& kernel,
                                double sd, double nugget) const {
  const Pattern& pattern = weights_.pattern;
  const CoarsePoints coarse(points, order_, kernel);
  Vector entries(pattern.entries() + size());
  for (int k = 0; k < size(); ++k) {
    const Kriging found = k < coarse_points
                              ? krige(coarse.correlations(pattern.row(k), order_[k]), nugget)
                              : krige(points[order_[k]], points, pattern.row(k), kernel, nugget);
    std::ranges::copy(found.weights, entries.begin() + pattern.row_start[k]);
    entries[pattern.entries() + k] = std::log(sd * found.sd);
  }
  return entries;
}

Recursion VecchiaRoot::recursion() const {
  return {weights_.view(0, size()), order_.data(), conditional_sd_.data()};
}

void VecchiaRoot::apply(ConstView z, View values) const {
  kernels().recur(recursion(), strided(z.row_range(0, size())), strided(values));
}

void VecchiaRoot::apply_transposed(View values, View z) const {
  kernels().recur_transposed(recursion(), strided(values), strided(z.row_range(0, size())));
}

void VecchiaRoot::solve(ConstView values, View z) const {
  weights_.apply(values, z);
  for (int k = 0; k < size(); ++k) {
    for (int j = 0; j < z.cols; ++j)
      z(k, j) = (values(order_[k], j) - z(k, j)) / conditional_sd_[k];
  }
}

void VecchiaRoot::solve_transposed(ConstView z, View values) const {
  Matrix negated(z.rows, z.cols);
  for (int k = 0; k < size(); ++k) {
    for (int j = 0; j < z.cols; ++j) {
      values(order_[k], j) = z(k, j) / conditional_sd_[k];
      negated(k, j) = -values(order_[k], j);
    }
  }
  weights_.add_transposed(negated, values);
}

}  // namespace eigenbayes::detail
