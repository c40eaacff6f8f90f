#include "fem/formula_levels.hpp"

#include <algorithm>
#include <numbers>

namespace eigenbayes::detail {
namespace {

/// The smooth formulas of which this one is pieced together, or itself if they are too many.
std::vector<Formula> branches(const Formula& formula) {
  constexpr std::size_t most_branches = 32;
  const Operation operation = formula->operation;
  const auto& [a, b, c] = formula->operands;
  if (!a || operation == Operation::floor || operation == Operation::sign ||
      is_comparison(operation))
    return {formula};
  const std::vector<Formula> left = branches(c ? c : a);
  const std::vector<Formula> right = b ? branches(b) : std::vector<Formula>(1);
  std::vector<Formula> all;
  if (c || operation == Operation::min || operation == Operation::max) {
    all = left;
    all.insert(all.end(), right.begin(), right.end());
  } else if (operation == Operation::abs) {
    for (const Formula& part : left)
      all.insert(all.end(), {part, make_formula(Operation::negate, part)});
  } else {
    for (const Formula& first : left) {
      for (const Formula& second : right) all.push_back(make_formula(operation, first, second));
    }
  }
  return all.size() > most_branches ? std::vector{formula} : all;
}

/// Adds formulas that vanish where this one equals `value`, undoing its outer operations so that
/// the two roots of a square come apart. `stairs` gains each floor whose steps to and from the
/// value were added.
void add_roots(const Formula& formula, double value, std::vector<Formula>& levels,
               std::vector<Formula>& stairs) {
  if (formula->is_constant() || !std::isfinite(value)) return;
  const Formula& a = formula->operands[0];
  const Formula& b = formula->operands[1];
  const bool number_first = b && a->is_constant();
  const bool has_number = b && (number_first || b->is_constant());
  const Formula& inner = number_first ? b : a;
  const double number = !has_number ? 0 : (number_first ? a : b)->value;
  const auto undo = [&](double inverse) { add_roots(inner, inverse, levels, stairs); };
  const Operation operation = formula->operation;
  if (operation == Operation::square) {
    undo(std::sqrt(value));
    undo(-std::sqrt(value));
  } else if (operation == Operation::power && b->is_constant() && number > 0) {
    const double root = std::pow(std::abs(value), 1 / number);
    if (value >= 0) undo(root);
    if (std::fmod(number, 2) == (value >= 0 ? 0 : 1)) undo(-root);
  } else if (operation == Operation::sqrt) {
    if (value > 0) undo(value * value);
  } else if (operation == Operation::exp) {
    undo(std::log(value));
  } else if (operation == Operation::negate) {
    undo(-value);
  } else if (has_number && operation == Operation::add) {
    undo(value - number);
  } else if (has_number && operation == Operation::subtract) {
    undo(number_first ? number - value : value + number);
  } else if (has_number && operation == Operation::multiply) {
    undo(value / number);
  } else if (has_number && operation == Operation::divide) {
    undo(number_first ? number / value : value * number);
  } else if (value == 0 && operation == Operation::multiply) {
    add_roots(a, 0, levels, stairs);
    add_roots(b, 0, levels, stairs);
  } else if (operation == Operation::floor) {
    constexpr double rounding = 1e-9;  // that undoing may have left in a whole number
    stairs.push_back(formula);
    for (const Formula& branch : branches(a)) {
      add_roots(branch, std::ceil(value - rounding), levels, stairs);
      add_roots(branch, std::floor(value + rounding) + 1, levels, stairs);
    }
  } else if (operation != Operation::sign && !is_comparison(operation)) {
    // Those two change only at their own levels.
    levels.push_back(make_formula(Operation::subtract, formula, make_constant(value)));
  }
}

/// A floor that is only compared with a number matters at one or two of its steps. `stairs` are
/// those that the comparisons around this formula have dealt with.
void add_jump_levels(const Formula& formula, std::vector<Formula>& levels,
                     std::vector<Formula> stairs = {}) {
  const auto& [a, b, c] = formula->operands;
  const Operation operation = formula->operation;
  if (is_comparison(operation) || operation == Operation::sign) {
    for (const Formula& branch : branches(b ? make_formula(Operation::subtract, a, b) : a))
      add_roots(branch, 0, levels, stairs);
  } else if (operation == Operation::floor && std::ranges::count(stairs, formula) == 0) {
    const Formula phase = make_formula(Operation::multiply, make_constant(std::numbers::pi), a);
    levels.push_back(make_formula(Operation::sin, phase));
  }
  for (const Formula& operand : formula->operands) {
    if (operand) add_jump_levels(operand, levels, stairs);
  }
}

void add_peak_levels(const Formula& formula, std::vector<Formula>& levels) {
  // Between these exponents one cell of a high degree resolves the function, and beyond them it has
  // died away. The outer ones come first, which leaves the fewest cells.
  constexpr std::array exponents{-20.0, 20.0, 0.0, -9.0, 9.0, -2.25, 2.25};
  const Operation operation = formula->operation;
  if (operation == Operation::exp || operation == Operation::tanh || operation == Operation::cosh ||
      operation == Operation::erf) {
    std::vector<Formula> stairs;
    for (const double exponent : exponents) {
      const double argument = operation == Operation::exp ? exponent
                              : operation == Operation::erf
                                  ? std::copysign(std::sqrt(std::abs(exponent)), exponent)
                                  : exponent / 2;
      for (const Formula& branch : branches(formula->operands[0]))
        add_roots(branch, argument, levels, stairs);
    }
  }
  for (const Formula& operand : formula->operands) {
    if (operand) add_peak_levels(operand, levels);
  }
}

}  // namespace

std::vector<Formula> peak_levels_of(const Formula& formula) {
  std::vector<Formula> levels;
  add_peak_levels(formula, levels);
  return levels;
}

std::vector<Formula> jump_levels_of(const Formula& formula) {
  std::vector<Formula> levels;
  add_jump_levels(formula, levels);
  return levels;
}

}  // namespace eigenbayes::detail
