#include "inference/noise.hpp"

#include <cmath>

namespace eigenbayes::detail {

Noise::Noise(Vector sigma) : precision_root_(std::move(sigma)) {
  for (double& value : precision_root_) value = 1 / value;
}

void Noise::whiten(View residuals) const { scale_rows(residuals, precision_root_); }

void Noise::colour(View whitened) const {
  for (int i = 0; i < size(); ++i) {
    for (double& value : whitened.row(i)) value /= precision_root_[i];
  }
}

double Noise::log_determinant() const {
  double sum = 0;
  for (const double value : precision_root_) sum -= 2 * std::log(value);
  return sum;
}

}  // namespace eigenbayes::detail
