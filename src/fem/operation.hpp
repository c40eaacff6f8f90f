#pragma once

#include <cmath>
#include <cstdint>

namespace eigenbayes::detail {

/// What an expression is made of. The parser writes the rest of the language in these.
enum class Operation : std::uint8_t {
  constant,
  variable,
  select,  ///< a ? b : c, where a is 0 or 1
  // Of two operands.
  add,
  subtract,
  multiply,
  divide,
  power,
  atan2,
  min,
  max,
  less,
  less_equal,
  equal,
  not_equal,
  // Of one.
  negate,
  square,
  abs,
  sign,
  floor,
  sqrt,
  exp,
  log,
  log2,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
};

inline bool is_comparison(Operation operation) {
  return operation >= Operation::less && operation <= Operation::not_equal;
}

/// An operation of two operands, or of the first alone. It is inlined in the evaluator's loop.
[[gnu::always_inline]] inline double operate(Operation operation, double a, double b = 0) {
  using enum Operation;
  // clang-format off
  switch (operation) {
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / b;
    case power: return b == 3 ? a * a * a : b == 4 ? (a * a) * (a * a) : std::pow(a, b);
    case atan2: return std::atan2(a, b);
    case min: return b < a ? b : a;
    case max: return a < b ? b : a;
    case less: return a < b ? 1 : 0;
    case less_equal: return a <= b ? 1 : 0;
    case equal: return a == b ? 1 : 0;
    case not_equal: return a != b ? 1 : 0;
    case negate: return -a;
    case square: return a * a;
    case abs: return std::abs(a);
    case sign: return a < 0 ? -1 : a > 0 ? 1 : 0;
    case floor: return std::floor(a);
    case sqrt: return std::sqrt(a);
    case exp: return std::exp(a);
    case log: return std::log(a);
    case log2: return std::log2(a);
    case log10: return std::log10(a);
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case tan: return std::tan(a);
    case asin: return std::asin(a);
    case acos: return std::acos(a);
    case atan: return std::atan(a);
    case sinh: return std::sinh(a);
    case cosh: return std::cosh(a);
    case tanh: return std::tanh(a);
    case asinh: return std::asinh(a);
    case acosh: return std::acosh(a);
    case atanh: return std::atanh(a);
    case erf: return std::erf(a);
    case constant: case variable: case select: break;
  }
  // clang-format on
  return a;
}

}  // namespace eigenbayes::detail
