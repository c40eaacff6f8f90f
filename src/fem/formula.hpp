#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "fem/operation.hpp"

// The tree of an expression. The functions that build one fold constants, and drop terms of zero
// and factors of one.
namespace eigenbayes::detail {

struct FormulaNode;
using Formula = std::shared_ptr<const FormulaNode>;

struct FormulaNode {
  Operation operation = Operation::constant;
  double value = 0;                 ///< of a constant
  int variable = 0;                 ///< x, y and z are 0, 1 and 2
  std::array<Formula, 3> operands;  ///< as many as the operation takes, then null

  bool is_constant() const { return operation == Operation::constant; }
  bool is(double number) const { return is_constant() && value == number; }
};

Formula make_constant(double value);
Formula make_variable(int variable);
Formula make_formula(Operation operation, const Formula& a, const Formula& b = nullptr);
/// Any condition but zero is true.
Formula make_select(const Formula& condition, const Formula& then, const Formula& otherwise);
/// 1 where the formula is not zero, and 0 elsewhere.
Formula make_truth_value(const Formula& formula);

Formula substitute(const Formula& formula, int variable, double value);
bool uses_variable(const Formula& formula, int variable);
/// Whether the two are written alike.
bool is_same(const Formula& a, const Formula& b);
/// A text that is equal only for formulas that are written alike. `names` are the variables'.
std::string fingerprint_text(const Formula& formula, std::span<const std::string> names);

}  // namespace eigenbayes::detail
