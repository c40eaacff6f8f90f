#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// A known function of time from t = 0 on, as polynomial pieces. It may jump between them.
class Signal {
 public:
  static constexpr int degree = 4;
  /// On a step from a to b, the sum of c_k s^k with s = (b - t) / (b - a). The last coefficient is
  /// room for a linear factor.
  using Polynomial = std::array<double, degree + 2>;

  /// `initial` is the value at t = 0 itself.
  explicit Signal(double initial) : initial_(initial), peak_(0) {}
  void append(double end, const Polynomial& polynomial);

  double initial() const { return initial_; }
  /// About its value of the largest size.
  double peak() const { return peak_; }

  /// Visits the steps into which the pieces' ends cut the time from `first` to `last`.
  void for_each_step(double first, double last,
                     const std::function<void(double a, double b, const Polynomial&)>& visit) const;

 private:
  double initial_;
  double peak_;
  Vector ends_;
  std::vector<Polynomial> pieces_;
};

/// Functions of time that are to be fitted together.
struct SignalSource {
  /// Their values. Later calls may give more of them, which were zero in all earlier ones.
  std::function<Vector(double t)> at;
  /// If given, the lowest and the highest value that the first can have between two times. Without
  /// it, a pulse between the samples goes unseen.
  std::function<std::array<double, 2>(double a, double b)> range;
  /// Ascending, from 0 to the end. Between them the functions should be smooth.
  Vector breaks;
};

/// Bisects until the pieces are right to `tolerance` of the functions' size. Nothing if that takes
/// more than `most_pieces` beyond the breaks.
std::optional<std::vector<Signal>> fit_signals(const SignalSource& source, double tolerance,
                                               int most_pieces);

/// The times between a and b at which something switches, to rounding. `may_switch` must be true
/// for every span that holds one. Nothing if there are more than `most`.
std::optional<Vector> find_switches(double a, double b,
                                    const std::function<bool(double, double)>& may_switch,
                                    std::size_t most);

}  // namespace eigenbayes::detail
