#include "evolution/rational_rule.hpp"

#include <cmath>
#include <numbers>
#include <ranges>
#include <utility>

#include "core/sorted.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Of one pole to the next. A wider ratio saves factorisations but needs more solves.
constexpr double pole_ratio = 25;
/// With L = log(1 / tolerance): the best single pole is this times L / delay (Andersson 1981), and
/// the lowest of several this times L / the longest delay, by trial.
constexpr double single_pole = 0.8;
constexpr double lowest_pole = 2;
/// One pole serves delays in this ratio without loss.
constexpr double reach_of_a_pole = 10;
/// Under a flow, the highest pole must reach this times L / the shortest delay, by trial.
constexpr double highest_pole = 0.15;
/// A function of a matrix is at most this many times as large as it is on the matrix's field of
/// values (Crouzeix and Palencia 2017).
constexpr double crouzeix_constant = 1 + std::numbers::sqrt2;
/// These end the search if rounding keeps the tolerance out of reach.
constexpr int most_terms_per_pole = 64;
constexpr double finest_under_flow = 1e-12;
/// The grid on which rates are chosen and the error is measured. It passes the poles by a factor,
/// since the outermost rates do.
constexpr double rates_per_e_fold = 24;
constexpr double beyond_the_poles = 1e5;
constexpr double delays_per_e_fold = 3;

Vector geometric(double first, double last, double per_e_fold) {
  const int steps = static_cast<int>(std::ceil(per_e_fold * std::log(last / first)));
  Vector points{first};
  for (int k = 1; k <= steps; ++k)
    points.push_back(first * std::pow(last / first, 1.0 * k / steps));
  return points;
}

/// Writes three entries for each delay: the answers to an initial state, and, as in lag_table(), to
/// a step and a ramp. Each is relative to its own size.
template <class Scalar, class Output>
void write_answers(Scalar rate, const Vector& delays, double shift, Output next) {
  for (const double delay : delays) {
    const Scalar decay = std::exp(-rate * delay);
    const auto moments = decay_moments(rate * delay, decay);
    const double growth = shift * delay;
    *next++ = decay;
    *next++ = (growth * moments[0] - decay) / (1 + growth);
    *next++ = (growth * (moments[0] - moments[1]) - moments[0]) / (1 + growth);
  }
}

template <class Scalar>
Scalar next_term(const RationalRule::Step& step, Scalar rate, Scalar last, Scalar earlier) {
  return (step.of_solve / (rate + step.pole) + step.of_last) * last + step.of_earlier * earlier;
}

double largest(std::span<const double> values) {
  double size = 0;
  for (const double value : values) size = std::max(size, std::abs(value));
  return size;
}

}  // namespace

// Without a flow they do not depend on the shortest delay, so that rules can share factorisations.
// With one, a wave that lasts for a delay t has a frequency of up to sqrt(L drift / t), and the
// fewest terms hold all those if the pole is the lowest of them.
Vector RationalRule::choose_poles(double shortest, double longest, double tolerance, double drift) {
  const double digits = std::ceil(-std::log(tolerance));
  const double ratios = std::log(longest / shortest / reach_of_a_pole) / std::log(pole_ratio);
  Vector poles{ratios < 0.25 ? single_pole * digits / std::sqrt(shortest * longest)
                             : lowest_pole * digits / longest};
  if (drift > 0) {
    poles[0] = std::hypot(poles[0], std::sqrt(digits * drift / longest));
    while (poles.back() < highest_pole * digits / shortest)
      poles.push_back(poles.back() * pole_ratio);
    return poles;
  }
  for (int k = 0; k < ratios - 0.25; ++k) poles.push_back(poles.back() * pole_ratio);
  return poles;
}

RationalRule::RationalRule(double shortest, double longest, double tolerance, bool starts_steady,
                           double drift)
    : poles_(choose_poles(shortest, longest, tolerance, drift)),
      lags_{.shift = starts_steady ? 0 : poles_[0], .starts_steady = starts_steady},
      drift_(drift),
      error_(INFINITY) {
  const Vector delays = geometric(shortest, longest, delays_per_e_fold);
  if (drift > 0) {
    // A step's answer is measured against 1 + shift delay, which a flow's pole makes larger.
    amplification_ = crouzeix_constant * std::max(1.0, lags_.shift * longest / lowest_pole /
                                                           std::ceil(-std::log(tolerance)));
    fit_to_parabola(delays, std::max(tolerance / amplification_, finest_under_flow));
  } else {
    fit_to_axis(delays, tolerance);
  }
  Matrix inverted = basis_at(lags_);
  if (drift > 0) {
    inverted = inverse(std::move(inverted));
  } else {
    invert_lower(inverted);  // Each term vanishes at the earlier rates.
  }
  to_coefficients_ = Matrix::identity(1 + terms());
  copy(inverted, to_coefficients_.view().row_range(1, terms()).col_range(1, terms()));
}

void RationalRule::fit_to_axis(const Vector& delays, double tolerance) {
  Vector grid = geometric(poles_.front() / beyond_the_poles, poles_.back() * beyond_the_poles,
                          rates_per_e_fold);
  grid[0] = 0;
  Matrix residuals(static_cast<int>(grid.size()), 3 * static_cast<int>(delays.size()));
  for (int i = 0; i < residuals.rows(); ++i)
    write_answers(grid[i], delays, lags_.shift, residuals.row(i).begin());
  Vector basis(grid.size(), 1.0);
  const std::size_t count = poles_.size();
  while (error_ > tolerance && steps_.size() < most_terms_per_pole * count) {
    const double pole = poles_[count - 1 - steps_.size() % count];
    for (std::size_t i = 0; i < grid.size(); ++i)
      basis[i] *= (steps_.empty() ? 1 : grid[i] - lags_.rates.back()) / (grid[i] + pole);
    const auto peak = static_cast<int>(
        std::ranges::max_element(basis, {}, [](double b) { return std::abs(b); }) - basis.begin());
    const double scale = 1 / basis[peak];
    steps_.push_back(steps_.empty() ? Step{pole, scale}
                                    : Step{pole, -scale * (lags_.rates.back() + pole), scale});
    steps_.back().weight = largest(residuals.row(peak));
    lags_.rates.push_back(grid[peak]);
    for (double& value : basis) value *= scale;
    const Matrix at_peak(residuals.view().row_range(peak, 1));
    multiply(as_column(basis), Op::plain, at_peak, Op::plain, residuals, -1, 1);
    error_ = largest(residuals.values());
  }
}

// Far out, it is widened to a wedge, so that a pair's two rates stay apart.
std::complex<double> RationalRule::on_parabola(double size) const {
  constexpr double widest_cosine = 0.999;
  const double cosine = std::min(2 * size / (drift_ + std::hypot(drift_, 2 * size)), widest_cosine);
  return size * std::complex(cosine, std::sqrt(1 - cosine * cosine));
}

// With s = pole / (mu + pole), and s = c + i d at the pair, the two terms e and (s - c) e fit a
// complex value there, and the next one, ((s - c)^2 + d^2) e, vanishes at both rates.
void RationalRule::fit_to_parabola(const Vector& delays, double tolerance) {
  using Complex = std::complex<double>;
  const double digits = -std::log(tolerance);
  const double waves = std::sqrt(digits * drift_ * delays.back());
  // The rates lie most densely around the lowest pole. Each has two rows, for its two parts.
  std::vector<Complex> grid{0};
  for (double size = poles_[0] / beyond_the_poles; size < poles_.back() * beyond_the_poles;) {
    grid.push_back(on_parabola(size));
    size *= std::exp(1 / (rates_per_e_fold + 4 * waves / (size / poles_[0] + poles_[0] / size)));
  }
  const auto points = static_cast<int>(grid.size());
  Matrix residuals(2 * points, 3 * static_cast<int>(delays.size()));
  std::vector<Complex> answers(residuals.cols());
  for (int i = 0; i < points; ++i) {
    write_answers(grid[i], delays, lags_.shift, answers.begin());
    for (int c = 0; c < residuals.cols(); ++c) {
      residuals(2 * i, c) = answers[c].real();
      residuals(2 * i + 1, c) = answers[c].imag();
    }
  }

  std::vector<Complex> last(points, 1.0);
  std::vector<Complex> earlier(points);
  // Scales the step so that its term is at most 1, and returns that factor.
  const auto add_step = [&](Step step) {
    double size = 0;
    for (int i = 0; i < points; ++i) {
      earlier[i] = std::exchange(last[i], next_term(step, grid[i], last[i], earlier[i]));
      size = std::max(size, std::norm(last[i]));
    }
    const double scale = 1 / std::sqrt(size);
    for (Complex& value : last) value *= scale;
    steps_.push_back(
        {step.pole, scale * step.of_solve, scale * step.of_last, scale * step.of_earlier});
    return scale;
  };
  const auto subtract = [&](const std::vector<Complex>& term, const Vector& multiples, Step& step) {
    const ConstView parts{reinterpret_cast<const double*>(term.data()), 2 * points, 1, 1};
    multiply(parts, Op::plain, as_row(multiples), Op::plain, residuals, -1, 1);
    step.weight = largest(multiples);
  };

  add_step({poles_[0], poles_[0]});
  lags_.rates.push_back(0);
  subtract(last, Vector(residuals.row(0).begin(), residuals.row(0).end()), steps_.back());
  Step next{poles_[0], -poles_[0], 1};
  // Each pole gets terms for the diffusion, and the lowest those for the waves too.
  Vector shares(poles_.size(), 1.5 * digits);
  shares[0] += waves;
  Vector used(poles_.size(), 0.5);
  const double most_terms =
      2 * waves + 2.0 * most_terms_per_pole * static_cast<double>(poles_.size());
  while (error_ > tolerance && terms() < most_terms) {
    add_step(next);
    std::size_t turn = 0;
    for (std::size_t k = 1; k < used.size(); ++k)
      turn = used[k] / shares[k] < used[turn] / shares[turn] ? k : turn;
    ++used[turn];
    const double pole = poles_[turn];
    // The pair's determinant is |e|^2 d.
    const auto determinant = [&](int i) {
      return std::norm(last[i]) * grid[i].imag() / std::norm(grid[i] + pole);
    };
    const int peak = std::ranges::max(std::views::iota(0, points), {}, determinant);
    const Complex s = pole / (grid[peak] + pole);
    const double scale = add_step({pole, pole, -s.real()});
    lags_.add_pair(grid[peak]);
    Vector of_first;
    Vector of_second;
    for (int c = 0; c < residuals.cols(); ++c) {
      const Complex ratio =
          Complex(residuals(2 * peak, c), residuals(2 * peak + 1, c)) / earlier[peak];
      of_first.push_back(ratio.real());
      of_second.push_back(ratio.imag() / (scale * s.imag()));
    }
    subtract(earlier, of_first, steps_.end()[-2]);
    subtract(last, of_second, steps_.back());
    next = {pole, pole, -s.real(), scale * s.imag() * s.imag()};
    error_ = std::numbers::sqrt2 * largest(residuals.values());
  }
}

Matrix RationalRule::coefficients(ConstView table) const {
  return product(table, to_coefficients_, Op::plain, Op::transposed);
}

Matrix RationalRule::weights(ConstView moments) const { return product(moments, to_coefficients_); }

LagRates RationalRule::test_rates() const {
  Vector sizes;
  for (int j = 0; j < lags_.size(); ++j) sizes.push_back(std::abs(lags_.rate(j)));
  sizes = sorted_distinct(std::move(sizes));
  Vector between;
  for (std::size_t j = 1; j < sizes.size(); ++j)
    between.push_back(j == 1 ? sizes[1] / 3 : std::sqrt(sizes[j - 1] * sizes[j]));
  between.insert(between.end(), {4 * sizes.back(), 100 * sizes.back()});
  LagRates tests{drift_ > 0 ? Vector{0} : between, lags_.shift, lags_.starts_steady};
  for (std::size_t j = 0; j < between.size() && drift_ > 0; ++j)
    tests.add_pair(on_parabola(between[j]));
  return tests;
}

Matrix RationalRule::basis_at(const LagRates& rates) const {
  Matrix table(rates.size(), terms());
  const auto fill = [&]<class Scalar>(Scalar rate, std::span<double> row) {
    Scalar last = 1;
    Scalar earlier = 0;
    for (int k = 0; k < terms(); ++k) {
      earlier = std::exchange(last, next_term(steps_[k], rate, last, earlier));
      row[k] = stored(last);
    }
  };
  for (int i = 0; i < table.rows(); ++i)
    rates.frequencies.empty() ? fill(rates.rates[i], table.row(i))
                              : fill(rates.rate(i), table.row(i));
  return table;
}

}  // namespace eigenbayes::detail
