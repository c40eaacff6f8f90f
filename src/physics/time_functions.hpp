#pragma once

#include <map>
#include <memory>

#include "evolution/known_history.hpp"
#include "evolution/signal.hpp"
#include "physics/equation.hpp"

namespace eigenbayes::detail {

/// Turns products of expressions in t and the known histories into signals. No call communicates.
class TimeFunctions {
 public:
  /// The signals reach to `end`. A jump that rounding alone parts from one of the ascending `times`
  /// is put there. `equation` and `histories` must outlive this object.
  TimeFunctions(const Equation& equation, std::span<const KnownHistory> histories, Vector times,
                double end);

  /// How closely the pieces follow an expression, relative to its size.
  static constexpr double tolerance = 1e-9;
  using Product = std::vector<Expression>;

  /// Equal products share a signal for as long as anyone holds it. `origin` is for refusals.
  std::shared_ptr<const Signal> signal(const Product& factors, const std::string& origin);
  /// The signals of the product with each of some further functions, whose only jumps in time are
  /// where `shape` has them everywhere at once.
  std::vector<Signal> signals(const Product& factors, const Expression& shape,
                              const std::function<Vector(double t)>& further, double accuracy,
                              const std::string& origin) const;

  /// The expression at one time.
  Expression at(Expression expression, double t) const;

 private:
  double value(const Product& factors, double t, const std::string& origin) const;
  std::vector<Interval> ranges(double a, double b) const;
  Vector breaks(const Product& factors, const std::function<bool(double, double)>& may_switch,
                const std::string& origin) const;
  bool is_used(const Product& factors, std::size_t history) const;
  bool switches(const Product& factors, double a, double b) const;

  const Equation& equation_;
  std::span<const KnownHistory> histories_;
  Vector times_;
  double end_;
  std::map<std::string, std::weak_ptr<const Signal>> made_;
};

}  // namespace eigenbayes::detail
