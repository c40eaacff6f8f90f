#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fem/interval.hpp"

namespace eigenbayes::detail {

struct Enclosure;
struct FormulaNode;
struct Hull;

/// A number, or a formula in x, y, z and any further variables.
class Expression {
 public:
  explicit Expression(double value = 0) : value_(value) {}
  /// `origin` names the place of the text in messages, as in "case.toml:8: model.conductivity".
  /// `further` names the variables that it may use besides x, y and z. Every expression that is
  /// made from this one keeps that list, in its order.
  Expression(const std::string& text, const std::string& origin,
             const std::vector<std::string>& further = {});

  /// Whether a further variable may have this name: it is a word that the language does not use.
  static bool is_free_name(std::string_view name);

  bool is_constant() const { return program_ == nullptr; }
  /// For x, y and z too. Whatever is multiplied by a constant zero is not used.
  bool uses(std::string_view name) const;
  /// Equal for two expressions only if they are the same function.
  std::string key() const;

  /// For an expression that uses no further variable.
  double operator()(const Point& x) const;
  /// `further` has a value for each further variable.
  double operator()(const Point& x, std::span<const double> further) const;

  /// The expression with one variable fixed, and constants folded.
  Expression with(std::string_view name, double value) const;

  struct Bounds {
    Interval range;  ///< of the values other than NaN, up to rounding
    /// Whether it is certain that no comparison, ?:, abs, min, max, floor or sign switches.
    bool is_smooth = true;
    /// A bound on what a few samples could miss: switches, and peaks much narrower than the box.
    double hidden = 0;
  };
  /// `further` has a range for each further variable. Any that it leaves out may have any value.
  Bounds bounds(const Box& box, std::span<const Interval> further = {}) const;
  /// The same in full, for integration.
  Enclosure enclose(const Hull& hull, std::span<const Interval> further = {}) const;

  /// Expressions at whose changes of sign this one may jump, with one for each side of a strip.
  std::vector<Expression> jump_levels() const;
  /// Expressions whose zeros slice its exponential peaks and sigmoids into gentle parts.
  std::vector<Expression> peak_levels() const;

  struct Term;
  /// Terms whose sum is the expression, if multiplying out sums, quotients, whole powers and ?:
  /// finds some. Zero has none. No two have a factor that is written alike.
  std::optional<std::vector<Term>> separate(const std::vector<std::string>& names) const;

  struct Line;
  /// The expression as offset + slope * name, if it has that form.
  std::optional<Line> linear_in(std::string_view name) const;

 private:
  struct Program;
  using Tree = std::shared_ptr<const FormulaNode>;

  Expression(Tree tree, const std::vector<std::string>& names);
  std::optional<int> number_of(std::string_view name) const;

  double value_ = 0;
  std::shared_ptr<Program> program_;
};

/// A product.
struct Expression::Term {
  Expression without;  ///< uses none of the names
  Expression only;     ///< uses nothing but the names
};

/// Neither part uses the name.
struct Expression::Line {
  Expression offset;
  Expression slope;
};

}  // namespace eigenbayes::detail
