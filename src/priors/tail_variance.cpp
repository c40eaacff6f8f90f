#include "priors/tail_variance.hpp"

#include <boost/math/special_functions/gamma.hpp>

#include <cmath>
#include <numeric>

#include "linalg/dense.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

/// Beyond this, the short times hold a thousand times the tail's variance.
constexpr double smoothest_split = 4.5;
/// t0 is this plus alpha, over the last eigenvalue. Then about 1% of the tail comes after it.
constexpr double split_offset = 3.5;
/// The box's error is measured again at this multiple of t0, to see how fast it grows.
constexpr double second_time = 1.5;
/// It grows as a power of the time, from 0 at a corner to this far from a wall.
constexpr double steepest_error = 8;

/// A tail below this share of the variance is extrapolated, which errs by a tenth of it.
constexpr double minor_share = 0.02;

double weighted_squares(std::span<const double> weights, std::span<const double> values) {
  double sum = 0;
  for (std::size_t j = 0; j < weights.size(); ++j) sum += weights[j] * values[j] * values[j];
  return sum;
}

}  // namespace

TailVariance::TailVariance(const Space& space, const std::vector<bool>& fixed,
                           std::span<const double> eigenvalues, double alpha, double shift)
    : dim_(space.mesh().dim()),
      alpha_(alpha),
      shift_(shift),
      eigenvalues_(eigenvalues.begin(), eigenvalues.end()),
      unit_(eigenvalues.back() + shift),
      walls_(space, fixed),
      split_(short_times(alpha > smoothest_split || eigenvalues.back() == 0
                             ? 0
                             : (split_offset + alpha) / eigenvalues.back())),
      // An image is twice as far as its wall.
      reach_(split_.kernel.range() * std::sqrt(second_time) / 2) {
  for (int k = 0; k < 2; ++k) {
    const double time = split_.end * (k == 0 ? 1 : second_time);
    for (const double lambda : eigenvalues) decay_[k].push_back(std::exp(-time * lambda));
    if (time > 0)
      later_decay_[k] = beyond_computed([&](double lambda) { return std::exp(-time * lambda); });
  }
  late_tail_ = beyond_computed([&](double lambda) {
    return std::pow((lambda + shift) / unit_, -alpha) *
           boost::math::gamma_q(alpha, (lambda + shift) * split_.end);
  });
}

/// The sum of a term over the eigenvalues that were not computed. They go on growing as the last
/// half did, which in a thin domain is faster than Weyl's law has it.
double TailVariance::beyond_computed(const std::function<double(double)>& term) const {
  const auto count = static_cast<double>(eigenvalues_.size());
  const double last = eigenvalues_.back();
  const double middle = eigenvalues_[(eigenvalues_.size() - 1) / 2];
  const double power =
      middle > 0 ? std::clamp(std::log2(last / middle), 2.0 / dim_, 2.0) : 2.0 / dim_;
  constexpr double spacing = 0.02;  // of the midpoint rule in the logarithm of the index
  constexpr int points = 600;
  double sum = 0;
  std::array<double, 2> latest{};
  for (int k = 0; k < points; ++k) {
    const double index = (count + 0.5) * std::exp((k + 0.5) * spacing);
    latest = {latest[1], spacing * index * term(last * std::pow(index / count, power))};
    sum += latest[1];
  }
  // What is left of a rough series is a geometric one.
  return latest[1] < latest[0] ? sum + latest[1] * latest[1] / (latest[0] - latest[1]) : sum;
}

/// The square of a mode beyond the last, as that of the last half on average.
double TailVariance::density(std::span<const double> modes) const {
  const std::span<const double> last =
      modes.first(eigenvalues_.size()).subspan(eigenvalues_.size() / 2);
  return dot(last, last) / static_cast<double>(last.size());
}

TailVariance::ShortTimes TailVariance::short_times(double end) const {
  ShortTimes part{end, ShortTimeKernel(dim_, alpha_, shift_, unit_, end)};
  for (const double lambda : eigenvalues_) {
    part.of_modes.push_back(end == 0 ? 0
                                     : std::pow((lambda + shift_) / unit_, -alpha_) *
                                           boost::math::gamma_p(alpha_, (lambda + shift_) * end));
  }
  return part;
}

/// What the box's errors in the heat kernel at t0 and the second time add, up to the time `end`.
double TailVariance::correction(double end, double error, double later_error) const {
  // As error(t) = error(t0) (t / t0)^power, where the free kernel's own power is -dim / 2.
  const double ratio = later_error / error * std::pow(second_time, dim_ / 2.0);
  const double growth =
      ratio > 0 ? std::clamp(std::log(ratio) / std::log(second_time), 0.0, steepest_error) : 1;
  const double power = growth - dim_ / 2.0;
  // The integral of u^(a - 1) exp(-cut u) from 0 to 1.
  const double a = alpha_ + power;
  const double cut = shift_ * end;
  const double integral = cut > 1e-6 ? boost::math::tgamma_lower(a, cut) / std::pow(cut, a) : 1 / a;
  return error * std::pow(end / split_.end, power) * std::pow(end * unit_, alpha_) * integral /
         std::tgamma(alpha_);
}

double TailVariance::variance(const ShortTimes& part, const Point& x, std::span<const double> modes,
                              bool corrects_box) const {
  if (part.end == 0) return 0;
  const LocalBox box = box_at(x);
  const auto box_error = [&](int k, double time) {
    return weighted_squares(decay_[k], modes) + later_decay_[k] * density(modes) -
           box_heat_kernel(box, dim_, x, time);
  };
  return part.kernel(box, x) - weighted_squares(part.of_modes, modes) +
         (corrects_box ? correction(part.end, box_error(0, split_.end),
                                    box_error(1, second_time * split_.end))
                       : 0);
}

// The modes are orthonormal, so only the box's kernels need a quadrature.
double TailVariance::integral(const Space& space, bool by_itself) const {
  const auto variance_of = [&](double lambda) {
    return std::pow((lambda + shift_) / unit_, -alpha_);
  };
  const double extrapolated = beyond_computed(variance_of);
  double computed = 0;
  for (const double lambda : eigenvalues_) computed += variance_of(lambda);
  if ((!by_itself && extrapolated < minor_share * computed) || split_.end == 0) return extrapolated;

  const Mesh& mesh = space.mesh().local();
  const Quadrature rule = gauss_rule(mesh.reference(), space.degree() + 1);
  TabulatedMap map(mesh, rule.points);
  std::array<double, 3> sums{};
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (int q = 0; q < rule.size(); ++q) {
      const Point& x = mapped[q].x;
      const LocalBox box = box_at(x);
      add_scaled(rule.weights[q] * std::abs(mapped[q].jacobian.determinant()),
                 std::array{box_heat_kernel(box, dim_, x, split_.end),
                            box_heat_kernel(box, dim_, x, second_time * split_.end),
                            split_.kernel(box, x)},
                 sums);
    }
  }
  space.comm().sum_in_place(sums);
  const auto total = [](const Vector& terms) {
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  };
  const auto box_error = [&](int k) { return total(decay_[k]) + later_decay_[k] - sums[k]; };
  const double found = sums[2] - total(split_.of_modes) +
                       correction(split_.end, box_error(0), box_error(1)) + late_tail_;
  return std::clamp(found, extrapolated / 2, 2 * extrapolated);
}

double TailVariance::operator()(const Point& x, std::span<const double> modes) const {
  return std::max(variance(split_, x, modes) + late_tail_ * density(modes), 0.0);
}

}  // namespace eigenbayes::detail
