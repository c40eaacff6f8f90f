#include "spectral/box_kernel.hpp"

#include <cmath>
#include <numbers>

#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {
namespace {

using std::numbers::pi;

/// Terms below exp(-this) are left out.
constexpr double negligible_exponent = 20;
/// The rule has Gauss panels in the logarithm of the time, which widen from its end backwards.
constexpr std::array panel_edges{0.0, 1.0, 2.5, 4.5, 7.0, 10.0, 14.0, 19.0};
constexpr int points_per_panel = 4;

double sign_of(const LocalBox::Wall& wall) { return wall.is_fixed ? -1 : 1; }

/// Between 0 and y on an interval that reaches from -walls[0] to walls[1].
double interval_kernel(const std::array<LocalBox::Wall, 2>& walls, double y, double time) {
  const auto [behind, ahead] = walls;
  const double length = behind.distance + ahead.distance;
  double sum = 0;
  if (4 * time > length * length) {  // Here the eigenfunctions converge faster than the images.
    const double phase = behind.is_fixed ? pi / 2 : 0;
    const double fixed_ends = (behind.is_fixed ? 0.5 : 0) + (ahead.is_fixed ? 0.5 : 0);
    for (int j = 0; j < 4; ++j) {
      const double k = (j + fixed_ends) * pi / length;
      sum += (k == 0 ? 1 : 2) / length * std::exp(-k * k * time) *
             std::cos(k * behind.distance - phase) * std::cos(k * (behind.distance + y) - phase);
    }
    return sum;
  }
  const auto add = [&](double sign, double image) {
    const double exponent = (image - y) * (image - y) / (4 * time);
    if (exponent < negligible_exponent) sum += exponent == 0 ? sign : sign * std::exp(-exponent);
    return exponent < negligible_exponent;
  };
  add(1, 0);
  // The images on each side, mirrored in that side's wall and the other's in turn.
  for (int side = 0; side < 2; ++side) {
    double distance = 0;
    double sign = 1;
    for (int wall = side;; wall = 1 - wall) {
      distance += 2 * walls[wall].distance;
      sign *= sign_of(walls[wall]);
      if (!add(sign, side == 0 ? -distance : distance)) break;
    }
  }
  return sum / std::sqrt(4 * pi * time);
}

}  // namespace

double box_heat_kernel(const LocalBox& box, int dim, const Point& y, double time) {
  const Point offset = box.axes.transposed_times(y - box.origin);
  double value = 1;
  for (int axis = 0; axis < dim && value != 0; ++axis) {
    const std::array<LocalBox::Wall, 2>& walls = box.walls[axis];
    value *= interval_kernel(walls, offset[axis], time);
  }
  return value;
}

ShortTimeKernel::ShortTimeKernel(int dim, double alpha, double shift, double unit, double last_time)
    : dim_(dim), last_time_(last_time) {
  const auto add = [&](double time, double log_width) {
    times_.push_back(time);
    weights_.push_back(log_width *
                       std::exp(alpha * std::log(time * unit) - time * shift - std::lgamma(alpha)));
  };
  const Quadrature rule = gauss_rule(ReferenceCell::simplex(1), points_per_panel);
  for (std::size_t panel = 1; panel < panel_edges.size(); ++panel) {
    const double width = panel_edges[panel] - panel_edges[panel - 1];
    for (int q = 0; q < rule.size(); ++q)
      add(last_time * std::exp(-panel_edges[panel - 1] - width * rule.points[q][0]),
          width * rule.weights[q]);
  }
  // At zero distance the integrand before that is a power of the time, whose integral is known.
  add(last_time * std::exp(-panel_edges.back()), 1 / (alpha - dim / 2.0));
}

double ShortTimeKernel::operator()(const LocalBox& box, const Point& y) const {
  double sum = 0;
  for (std::size_t k = 0; k < times_.size(); ++k)
    sum += weights_[k] * box_heat_kernel(box, dim_, y, times_[k]);
  return sum;
}

}  // namespace eigenbayes::detail
