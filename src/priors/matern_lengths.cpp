#include "priors/matern_lengths.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// By default an unknown length has this share of the domain's width as its median, and one sd
/// multiplies it by this factor. So 95% lie between a forty-fifth of the width and nearly twice it.
constexpr double default_share = 0.2;
constexpr double default_factor = 3;

/// The columns are the field's axes.
Frame axes_of(const Vector& angles) {
  Frame frame;
  for (std::size_t k = 0; k < angles.size(); ++k) {
    const double radians = angles[k];
    // A turn about the axis 2 - k takes the next axis towards the one after it.
    Point& from = frame.columns[(3 - k) % 3];
    Point& to = frame.columns[(4 - k) % 3];
    const Point turned = std::cos(radians) * from + std::sin(radians) * to;
    to = std::cos(radians) * to - std::sin(radians) * from;
    from = turned;
  }
  return frame;
}

/// The longest chord of the ellipsoid in a box with these sides, along a unit vector.
double width_along(const Point& direction, const Point& extent) {
  double sum = 0;
  for (int k = 0; k < 3; ++k) sum += extent[k] > 0 ? std::pow(direction[k] / extent[k], 2) : 0;
  return 1 / std::sqrt(sum);
}

}  // namespace

MaternLengths MaternLengths::on_domain(int dim, const Point& extent) const {
  if (is_list && std::ssize(entries) != dim) {
    refuse("{} lists {} length{}, and the mesh has {} ax{}. Give one for each, or one number.",
           origin, entries.size(), entries.size() == 1 ? "" : "s", dim, dim == 1 ? "is" : "es");
  }
  if (angles.size() > 1 && (angles.size() != 3 || dim != 3)) {
    refuse("{} lists {} angles. Give one, about the z axis{}.", angle_origin, angles.size(),
           dim == 3 ? ", or three: about z, y and x" : "");
  }
  MaternLengths settled = *this;
  const Frame axes = axes_of(angles);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    Entry& entry = settled.entries[k];
    if (!entry.is_unknown) continue;
    const double width = is_list ? width_along(axes.columns[k], extent) : std::ranges::max(extent);
    if (!entry.prior) entry.prior = NumberPrior::log_normal(default_share * width, default_factor);
    entry.value = entry.prior->value(0);
  }
  return settled;
}

std::vector<Number> MaternLengths::unknown() const {
  std::vector<Number> numbers;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (!entries[k].is_unknown) continue;
    numbers.push_back(
        {is_list ? "length_" + std::to_string(k + 1) : "length",
         entries[k].prior.value_or(NumberPrior::log_normal(default_share, default_factor))});
  }
  return numbers;
}

MaternLengths MaternLengths::with(std::span<const double> values) const {
  MaternLengths other = *this;
  for (std::size_t next = 0; Entry & entry : other.entries) {
    if (entry.is_unknown) entry.value = values[next++];
  }
  return other;
}

double MaternLengths::shortest() const {
  return std::ranges::min(entries, {}, &Entry::value).value;
}

Frame MaternLengths::stretch(double length) const {
  const Frame axes = axes_of(angles);
  Frame result;
  for (std::size_t k = 0; k < 3; ++k) {
    const double factor = length / entries[std::min(k, entries.size() - 1)].value;
    for (int j = 0; j < 3; ++j) result.columns[j][k] = factor * axes.columns[k][j];
  }
  return result;
}

std::vector<Point> stretched(const Frame& stretch, std::vector<Point> points) {
  for (Point& x : points) x = stretch * x;
  return points;
}

}  // namespace eigenbayes::detail
