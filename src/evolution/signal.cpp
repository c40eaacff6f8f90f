#include "evolution/signal.hpp"

#include <cmath>
#include <numbers>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int samples = Signal::degree + 1;
/// Where a fit is checked: at the ends and in the middle its error is largest. The ends themselves
/// may lie beyond a jump.
constexpr std::array checks{0.002, 0.35, 0.65, 0.998};
/// Times that differ by this share differ by rounding.
constexpr double rounding = 1e-13;
constexpr int most_bisections = 80;
/// The samples that first tell the functions' size.
constexpr int first_samples = 16;
/// Bounds overstate a range by some multiple of it. What they allow beyond that multiple, and
/// beyond this share of the size, may be a pulse.
constexpr double overstatement = 4;
constexpr double least_pulse = 1e-3;

double chebyshev_node(int k) { return (1 - std::cos(std::numbers::pi * (k + 0.5) / samples)) / 2; }

const Matrix& to_coefficients() {
  static const Matrix inverted = [] {
    Matrix powers(samples, samples);
    for (int i = 0; i < samples; ++i) {
      for (int k = 0; k < samples; ++k) powers(i, k) = std::pow(chebyshev_node(i), k);
    }
    return inverse(powers);
  }();
  return inverted;
}

double value_of(const Signal::Polynomial& polynomial, double s) {
  double sum = 0;
  for (auto c = polynomial.rbegin(); c != polynomial.rend(); ++c) sum = sum * s + *c;
  return sum;
}

class Fitter {
 public:
  Fitter(const SignalSource& source, double tolerance, int most_pieces)
      : source_(source), tolerance_(tolerance), spare_(most_pieces), initial_(source.at(0)) {
    for (int k = 0; k < first_samples; ++k) {
      const Vector values = source.at(source.breaks.back() * (k + 0.5) / first_samples);
      size_ = std::max(size_, std::sqrt(dot(values, values)));
    }
  }

  bool cover(double a, double b, int depth = 0) {
    std::vector<Signal::Polynomial> pieces;
    if (fits(a, b, pieces) || depth == most_bisections || b - a < 1e3 * rounding * b) {
      append(a, b, pieces);
      return true;
    }
    return --spare_ > 0 && cover(a, (a + b) / 2, depth + 1) && cover((a + b) / 2, b, depth + 1);
  }

  std::vector<Signal> take() { return std::move(signals_); }

 private:
  bool fits(double a, double b, std::vector<Signal::Polynomial>& pieces) const {
    std::array<Vector, samples + checks.size()> values;
    double size = size_;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double s = i < samples ? chebyshev_node(static_cast<int>(i)) : checks[i - samples];
      values[i] = source_.at(b - s * (b - a));
      size = std::max(size, std::sqrt(dot(values[i], values[i])));
    }
    pieces.resize(values.back().size());
    for (Vector& at_one_time : values) at_one_time.resize(pieces.size());
    double squared_error = 0;
    for (std::size_t j = 0; j < pieces.size(); ++j) {
      // About the first sample, so that a constant is fitted exactly.
      pieces[j] = {values[0][j]};
      for (int i = 1; i < samples; ++i) {
        for (int k = 0; k < samples; ++k)
          pieces[j][k] += to_coefficients()(k, i) * (values[i][j] - values[0][j]);
      }
      for (std::size_t i = 0; i < checks.size(); ++i)
        squared_error += std::pow(value_of(pieces[j], checks[i]) - values[samples + i][j], 2);
    }
    if (squared_error > std::pow(tolerance_ * size, 2)) return false;
    if (!source_.range) return true;
    const auto [lowest, highest] =
        std::ranges::minmax_element(values, {}, [](const Vector& all) { return all[0]; });
    const double margin = std::min(100 * rounding * b, (b - a) / 4);
    const auto [lower, upper] = source_.range(a + margin, b - margin);
    return upper - lower <= overstatement * ((*highest)[0] - (*lowest)[0]) + least_pulse * size;
  }

  void append(double a, double b, const std::vector<Signal::Polynomial>& pieces) {
    while (signals_.size() < pieces.size()) {
      const std::size_t j = signals_.size();
      signals_.emplace_back(j < initial_.size() ? initial_[j] : 0);
      if (a > 0) signals_.back().append(a, {});
    }
    for (std::size_t j = 0; j < pieces.size(); ++j) signals_[j].append(b, pieces[j]);
  }

  const SignalSource& source_;
  double tolerance_;
  int spare_;
  Vector initial_;
  double size_ = 0;
  std::vector<Signal> signals_;
};

bool add_switches(double a, double b, int depth,
                  const std::function<bool(double, double)>& may_switch, std::size_t& spare,
                  Vector& found) {
  if (!may_switch(a, b)) return true;
  const double middle = (a + b) / 2;
  if (depth < most_bisections && b - a > rounding * b) {
    return add_switches(a, middle, depth + 1, may_switch, spare, found) &&
           add_switches(middle, b, depth + 1, may_switch, spare, found);
  }
  if (found.empty() || middle - found.back() > 50 * rounding * b) found.push_back(middle);
  return --spare > 0;
}

}  // namespace

void Signal::append(double end, const Polynomial& polynomial) {
  for (const double s : {0.0, 0.5, 1.0}) {
    if (const double value = value_of(polynomial, s); std::abs(value) > std::abs(peak_))
      peak_ = value;
  }
  if (!pieces_.empty() && polynomial == pieces_.back() && polynomial == Polynomial{polynomial[0]}) {
    ends_.back() = end;
    return;
  }
  ends_.push_back(end);
  pieces_.push_back(polynomial);
}

void Signal::for_each_step(
    double first, double last,
    const std::function<void(double, double, const Polynomial&)>& visit) const {
  auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends_, first) - ends_.begin());
  for (double a = first; a < last && i < ends_.size(); ++i) {
    const double b = std::min(ends_[i], last);
    const double width = ends_[i] - (i == 0 ? 0 : ends_[i - 1]);
    // The piece's own s is shift + scale s: a Taylor shift by Horner's rule, and a scaling.
    const double shift = (ends_[i] - b) / width;
    Polynomial part = pieces_[i];
    for (int k = 0; k < degree && shift > 0; ++k) {
      for (int j = degree - 1; j >= k; --j) part[j] += shift * part[j + 1];
    }
    double power = 1;
    for (double& coefficient : part) coefficient *= std::exchange(power, power * (b - a) / width);
    visit(a, b, part);
    a = b;
  }
}

std::optional<std::vector<Signal>> fit_signals(const SignalSource& source, double tolerance,
                                               int most_pieces) {
  Fitter fitter(source, tolerance, most_pieces);
  for (std::size_t i = 1; i < source.breaks.size(); ++i) {
    if (!fitter.cover(source.breaks[i - 1], source.breaks[i])) return std::nullopt;
  }
  return fitter.take();
}

std::optional<Vector> find_switches(double a, double b,
                                    const std::function<bool(double, double)>& may_switch,
                                    std::size_t most) {
  Vector found;
  if (!add_switches(a, b, 0, may_switch, most, found)) return std::nullopt;
  return found;
}

}  // namespace eigenbayes::detail
