#include "linalg/fourier.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace eigenbayes::detail {
namespace {

/// Radix-2 transforms that leave, and take, the frequencies in bit-reversed order. A power
/// spectrum does not care about their order. FFTW would serve, but its licence is the GPL.
class Transform {
 public:
  explicit Transform(std::size_t size) : real(size), imaginary(size), cosines_(size), sines_(size) {
    for (std::size_t half = size / 2; half > 0; half /= 2) {
      for (std::size_t k = 0; k < half; ++k) {
        const double angle = std::numbers::pi * static_cast<double>(k) / static_cast<double>(half);
        cosines_[half + k] = 2 * half == size ? std::cos(angle) : cosines_[2 * (half + k)];
        sines_[half + k] = 2 * half == size ? std::sin(angle) : sines_[2 * (half + k)];
      }
    }
  }

  void forward() {
    for (std::size_t half = real.size() / 2; half > 0; half /= 2) {
      butterflies(half, [](double& ar, double& ai, double& br, double& bi, double c, double s) {
        const double dr = ar - br;
        const double di = ai - bi;
        ar += br;
        ai += bi;
        br = dr * c + di * s;
        bi = di * c - dr * s;
      });
    }
  }

  /// The inverse, times the size.
  void backward() {
    for (std::size_t half = 1; half < real.size(); half *= 2) {
      butterflies(half, [](double& ar, double& ai, double& br, double& bi, double c, double s) {
        const double tr = br * c - bi * s;
        const double ti = bi * c + br * s;
        br = ar - tr;
        bi = ai - ti;
        ar += tr;
        ai += ti;
      });
    }
  }

  Vector real;
  Vector imaginary;

 private:
  template <class Butterfly>
  void butterflies(std::size_t half, const Butterfly& apply) {
    for (std::size_t first = 0; first < real.size(); first += 2 * half) {
      for (std::size_t a = first, k = half; k < 2 * half; ++a, ++k) {
        apply(real[a], imaginary[a], real[a + half], imaginary[a + half], cosines_[k], sines_[k]);
      }
    }
  }

  Vector cosines_;
  Vector sines_;
};

}  // namespace

// Two rows go through as one complex signal, whose autocorrelation has their sum as its real part.
Vector summed_autocorrelations(const Matrix& rows) {
  const std::size_t size = std::bit_ceil(2 * std::size_t(rows.cols()));
  Transform signal(size);
  Vector power(size);
  const auto load = [&](int row, Vector& part) {
    std::fill(part.begin(), part.end(), 0.0);
    if (row < rows.rows()) std::copy_n(rows.row(row).begin(), rows.cols(), part.begin());
  };
  for (int row = 0; row < rows.rows(); row += 2) {
    load(row, signal.real);
    load(row + 1, signal.imaginary);
    signal.forward();
    for (std::size_t k = 0; k < size; ++k) {
      power[k] += (signal.real[k] * signal.real[k] + signal.imaginary[k] * signal.imaginary[k]) /
                  static_cast<double>(size);
    }
  }
  signal.real = power;
  load(rows.rows(), signal.imaginary);
  signal.backward();
  return {signal.real.begin(), signal.real.begin() + rows.cols()};
}

}  // namespace eigenbayes::detail
