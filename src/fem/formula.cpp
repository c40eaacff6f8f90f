#include "fem/formula.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace eigenbayes::detail {
namespace {

Formula make_node(FormulaNode node) { return std::make_shared<const FormulaNode>(std::move(node)); }

bool is_truth_value(const Formula& formula) {
  if (formula->operation == Operation::select)
    return is_truth_value(formula->operands[1]) && is_truth_value(formula->operands[2]);
  return is_comparison(formula->operation) || formula->is(0) || formula->is(1);
}

/// A shorter form of an operation whose operands are not all constant, or null.
Formula simplified(Operation operation, const Formula& a, const Formula& b) {
  switch (operation) {
    case Operation::add:
      return a->is(0) ? b : b->is(0) ? a : nullptr;
    case Operation::subtract:
      return a->is(0) ? make_formula(Operation::negate, b) : b->is(0) ? a : nullptr;
    case Operation::multiply:
      if (a->is(0) || b->is(1)) return a;
      if (b->is(0) || a->is(1)) return b;
      // Bounds on a square are much tighter than on a product.
      return is_same(a, b) ? make_formula(Operation::square, a) : nullptr;
    case Operation::divide:
      return a->is(0) || b->is(1) ? a : nullptr;
    case Operation::power:
      if (b->is(0)) return make_constant(1);
      return b->is(1) ? a : b->is(2) ? make_formula(Operation::square, a) : nullptr;
    default:
      return nullptr;
  }
}

void write(const Formula& formula, std::span<const std::string> names, std::string& text) {
  if (formula->is_constant()) {
    text += fmt::format("{} ", formula->value);
  } else if (formula->operation == Operation::variable) {
    text += names[formula->variable] + ' ';
  } else {
    text += fmt::format("#{} ", static_cast<int>(formula->operation));
  }
  for (const Formula& operand : formula->operands) {
    if (operand) write(operand, names, text);
  }
}

}  // namespace

Formula make_constant(double value) { return make_node({.value = value}); }

Formula make_variable(int variable) {
  return make_node({.operation = Operation::variable, .variable = variable});
}

Formula make_formula(Operation operation, const Formula& a, const Formula& b) {
  if (a->is_constant() && (!b || b->is_constant()))
    return make_constant(operate(operation, a->value, b ? b->value : 0));
  if (Formula shorter = simplified(operation, a, b)) return shorter;
  return make_node({.operation = operation, .operands = {a, b}});
}

Formula make_truth_value(const Formula& formula) {
  return is_truth_value(formula) ? formula
                                 : make_formula(Operation::not_equal, formula, make_constant(0));
}

Formula make_select(const Formula& condition, const Formula& then, const Formula& otherwise) {
  if (condition->is_constant()) return condition->is(0) ? otherwise : then;
  if (is_same(then, otherwise)) return then;
  if (then->is(1) && otherwise->is(0)) return make_truth_value(condition);
  return make_node(
      {.operation = Operation::select, .operands = {make_truth_value(condition), then, otherwise}});
}

Formula substitute(const Formula& formula, int variable, double value) {
  if (formula->operation == Operation::variable && formula->variable == variable)
    return make_constant(value);
  std::array<Formula, 3> operands;
  for (int k = 0; k < 3 && formula->operands[k]; ++k)
    operands[k] = substitute(formula->operands[k], variable, value);
  if (operands == formula->operands) return formula;
  const auto& [a, b, c] = operands;
  return c ? make_select(a, b, c) : make_formula(formula->operation, a, b);
}

bool uses_variable(const Formula& formula, int variable) {
  if (formula->operation == Operation::variable) return formula->variable == variable;
  return std::ranges::any_of(formula->operands, [&](const Formula& operand) {
    return operand && uses_variable(operand, variable);
  });
}

bool is_same(const Formula& a, const Formula& b) {
  if (a == b) return true;
  return a && b && a->operation == b->operation && a->value == b->value &&
         a->variable == b->variable && std::ranges::equal(a->operands, b->operands, is_same);
}

std::string fingerprint_text(const Formula& formula, std::span<const std::string> names) {
  std::string text;
  write(formula, names, text);
  return text;
}

}  // namespace eigenbayes::detail
