#include "inference/reference_tuner.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

Matrix sandwich(const Matrix& outer, const Matrix& inner) {
  return product(product(outer, inner), outer);
}

struct Moments {
  Vector mean;
  Matrix covariance;
  double count;
};

Moments pool(const std::vector<const WarmupMoments*>& mine, Matrix WarmupMoments::*part, int size,
             const Comm& ensemble) {
  // On a common binary grid the sum is exact, and so the same in any order.
  constexpr int grid_bits = 34;  // leaves 18 of a double's 53 for the sum over chains
  double largest = 1;
  for (const WarmupMoments* chain : mine) {
    for (const double value : (chain->*part).values()) largest = std::max(largest, std::abs(value));
  }
  const double grid = std::ldexp(1, std::ilogb(ensemble.max(largest)) - grid_bits);
  Matrix sum(size + 1, size + 1);
  for (const WarmupMoments* chain : mine) {
    for (std::size_t k = 0; k < sum.values().size(); ++k)
      sum.data()[k] += grid * std::round((chain->*part).data()[k] / grid);
  }
  ensemble.sum_in_place(sum.values());

  // The present reference, which is standard in these coordinates, counts as a few samples.
  constexpr double prior_samples = 5;
  const double count = std::max(sum(size, size), 1.0);
  Moments moments{Vector(size), Matrix(size, size), count};
  for (int i = 0; i < size; ++i) {
    moments.mean[i] = sum(size, i) / count;
    for (int j = 0; j <= i; ++j) {
      moments.covariance(i, j) =
          (sum(i, j) - sum(size, j) * moments.mean[i] + (i == j ? prior_samples : 0)) /
          (count + prior_samples);
    }
  }
  mirror_lower(moments.covariance);
  return moments;
}

}  // namespace

void WarmupMoments::add(const Target& target, const Position& position) {
  if (directions() == 0) return;
  Vector sample(target.reference().rank() + 1);
  const auto add_square = [&](std::span<const double> full, Matrix& sum) {
    target.restrict(full, std::span(sample).first(target.reference().rank()));
    sample[directions()] = 1;
    add_lower_gram(as_row(std::span(sample).first(directions() + 1)), sum);
  };
  add_square(position.w, positions);
  Vector energy_gradient = position.w;
  add_scaled(1, position.gradient, energy_gradient);
  add_square(energy_gradient, gradients);
}

ReferenceUpdate::ReferenceUpdate(const std::vector<const WarmupMoments*>& mine, int directions,
                                 const Comm& ensemble) {
  const Moments positions = pool(mine, &WarmupMoments::positions, directions, ensemble);
  const Moments gradients = pool(mine, &WarmupMoments::gradients, directions, ensemble);
  // The covariance is G^(-1/2) (G^(1/2) S G^(1/2))^t G^(-1/2), the geometric mean at t = 1/2. With
  // samples to spare t moves towards 1, which is S and gives long tails more room.
  constexpr double most_extra_weight = 0.3;
  constexpr double samples_per_direction = 2.5;  // beyond which they are to spare
  const double t = 0.5 + most_extra_weight * std::max(0.0, 1 - samples_per_direction * directions /
                                                                   positions.count);
  const Matrix covariance =
      sandwich(symmetric_power(gradients.covariance, -0.5),
               symmetric_power(
                   sandwich(symmetric_power(gradients.covariance, 0.5), positions.covariance), t));
  // The gradient's true mean is zero, so its sample mean cancels the noise in the positions'.
  shift_ = positions.mean;
  multiply(covariance, Op::plain, gradients.mean, shift_, -1, 1);
  root_ = symmetric_power(covariance, 0.5);
  inverse_root_ = symmetric_power(covariance, -0.5);
}

Gaussian ReferenceUpdate::applied_to(const Target& target) const {
  Gaussian next = target.reference();
  const View leading = next.root.view().row_range(0, root_.rows());
  Vector move(next.rank());
  multiply(leading, Op::transposed, shift_, move);
  target.add_extended(move, next.mean);
  copy(product(root_, leading), leading);
  return next;
}

void ReferenceUpdate::convert(const Target& target, std::span<double> w) const {
  Vector inside(target.reference().rank());
  target.restrict(w, inside);
  Vector offset(inside.begin(), inside.begin() + root_.rows());
  add_scaled(-1, shift_, offset);
  std::fill(inside.begin() + root_.rows(), inside.end(), 0.0);
  multiply(inverse_root_, Op::plain, offset, std::span(inside).first(offset.size()), 1, -1);
  target.add_extended(inside, w);
}

}  // namespace eigenbayes::detail
