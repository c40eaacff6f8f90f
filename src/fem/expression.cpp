#include "fem/expression.hpp"

#include <muParser.h>

#include <numbers>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// muparser would take a lone = for an assignment.
bool has_assignment(std::string_view text) {
  for (std::size_t at = text.find('='); at != std::string_view::npos; at = text.find('=', at + 1)) {
    const bool follows_sign = at > 0 && std::string_view("<>=!").find(text[at - 1]) < 4;
    if (!follows_sign && text.substr(at, 2) != "==") return true;
  }
  return false;
}

std::string with_caret_powers(std::string text) {
  for (std::size_t at = text.find("**"); at != std::string::npos; at = text.find("**", at)) {
    text.replace(at, 2, "^ ");
  }
  return text;
}

}  // namespace

struct Expression::Formula {
  mu::Parser parser;
  Point at{};
};

Expression::Expression(const std::string& text, const std::string& origin)
    : formula_(std::make_shared<Formula>()) {
  const auto reject = [&](std::string problem) {
    if (problem.ends_with('.')) problem.pop_back();
    refuse(
        "{} = \"{}\" is not a valid expression: {}. Use numbers, x, y, z, pi, + - * / ^, "
        "functions such as exp and sin, and a < b ? c : d.",
        origin, text, problem);
  };
  if (has_assignment(text)) reject("compare with ==, not =");
  mu::Parser& parser = formula_->parser;
  try {
    for (int k = 0; k < 3; ++k) parser.DefineVar(std::array{"x", "y", "z"}[k], &formula_->at[k]);
    parser.DefineConst("pi", std::numbers::pi);
    parser.DefineConst("e", std::numbers::e);
    parser.DefineFun(
        "pow", +[](double base, double power) { return std::pow(base, power); });
    parser.DefineFun(
        "floor", +[](double x) { return std::floor(x); });
    parser.DefineFun(
        "erf", +[](double x) { return std::erf(x); });
    parser.SetExpr(with_caret_powers(text));
    value_ = parser.Eval();
    if (parser.GetNumResults() != 1) reject("a comma separates arguments; write 1.5, not 1,5");
    if (parser.GetUsedVar().empty()) formula_.reset();
  } catch (const mu::Parser::exception_type& error) {
    reject(error.GetMsg());
  }
}

std::string Expression::key() const {
  return formula_ ? formula_->parser.GetExpr() : fmt::format("{}", value_);
}

double Expression::operator()(const Point& x) const {
  if (!formula_) return value_;
  formula_->at = x;
  return formula_->parser.Eval();
}

}  // namespace eigenbayes::detail
