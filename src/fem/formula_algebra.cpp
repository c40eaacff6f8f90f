#include "fem/formula_algebra.hpp"

#include <algorithm>
#include <map>
#include <numbers>

namespace eigenbayes::detail {
namespace {

/// Multiplying out doubles the terms with every factor, so it stops at this many terms in one
/// product, at this power of a sum, and after this many products in all.
constexpr std::size_t most_terms = 1024;
constexpr double highest_power = 8;
constexpr int most_products = 20000;

Formula times(const Formula& a, const Formula& b) {
  return make_formula(Operation::multiply, a, b);
}

class Separator {
 public:
  using Terms = std::vector<FormulaPair>;
  using Result = std::optional<Terms>;

  explicit Separator(const std::vector<bool>& chosen) : chosen_(chosen) {}

  Result terms(const Formula& formula) {
    if (formula->is(0)) return Terms{};
    if ((sides(formula) & chosen_side) == 0) return Terms{{formula, one_}};
    if (sides(formula) == chosen_side) return Terms{{one_, formula}};
    const auto& [a, b, c] = formula->operands;
    if (formula->operation == Operation::select) return select(a, terms(b), terms(c));
    return operated(formula->operation, terms(a), b);
  }

 private:
  static constexpr unsigned other_side = 1;
  static constexpr unsigned chosen_side = 2;

  unsigned sides(const Formula& formula) {
    if (formula->operation == Operation::variable)
      return chosen_[formula->variable] ? chosen_side : other_side;
    const auto [entry, is_new] = sides_.try_emplace(formula.get(), 0);
    for (const Formula& operand : formula->operands) {
      if (is_new && operand) entry->second |= sides(operand);
    }
    return entry->second;
  }

  Result operated(Operation operation, Result a, const Formula& b) {
    if (!a) return a;
    const Terms minus_one{{make_constant(-1), one_}};
    switch (operation) {
      case Operation::add:
        return sum(std::move(a), terms(b));
      case Operation::subtract:
        return sum(std::move(a), product(minus_one, terms(b)));
      case Operation::negate:
        return product(minus_one, a);
      case Operation::multiply:
        return product(a, terms(b));
      case Operation::divide:
        return product(a, power(terms(b), -1));
      case Operation::square:
        return power(a, 2);
      case Operation::power:
        return b->is_constant() ? power(a, b->value) : std::nullopt;
      default:
        return std::nullopt;
    }
  }

  /// Terms that share a factor become one.
  static void add(Terms& terms, const FormulaPair& term) {
    if (term.first->is(0) || term.second->is(0)) return;
    for (const auto& [shared, summed] : {std::pair(&FormulaPair::second, &FormulaPair::first),
                                         std::pair(&FormulaPair::first, &FormulaPair::second)}) {
      for (FormulaPair& known : terms) {
        if (!is_same(known.*shared, term.*shared)) continue;
        known.*summed = make_formula(Operation::add, known.*summed, term.*summed);
        return;
      }
    }
    terms.push_back(term);
  }

  static Result sum(Result a, const Result& b) {
    if (!a || !b) return std::nullopt;
    for (const FormulaPair& term : *b) add(*a, term);
    return a;
  }

  Result product(const Result& a, const Result& b) {
    if (!a || !b || a->size() * b->size() > most_terms) return std::nullopt;
    Terms result;
    for (const FormulaPair& left : *a) {
      for (const FormulaPair& right : *b) {
        if (++products_ > most_products) return std::nullopt;
        add(result, {times(left.first, right.first), times(left.second, right.second)});
      }
    }
    return result;
  }

  Result power(const Result& base, double exponent) {
    if (!base || exponent != std::round(exponent)) return std::nullopt;
    if (base->size() == 1) {
      const auto raised = [&](const Formula& factor) {
        return exponent == -1 ? make_formula(Operation::divide, one_, factor)
                              : make_formula(Operation::power, factor, make_constant(exponent));
      };
      return Terms{{raised(base->front().first), raised(base->front().second)}};
    }
    if (exponent < 1 || exponent > highest_power) return std::nullopt;
    Result result = base;
    for (int k = 1; k < exponent; ++k) result = product(result, base);
    return result;
  }

  Result select(const Formula& condition, const Result& then, const Result& otherwise) {
    if (!then || !otherwise || ++products_ > most_products) return std::nullopt;
    if (condition->is_constant()) return condition->is(0) ? otherwise : then;
    if (sides(condition) == (chosen_side | other_side)) {
      // && and || are selections themselves, and may join conditions from both sides.
      if (condition->operation != Operation::select) return std::nullopt;
      const auto& [a, b, c] = condition->operands;
      return select(a, select(b, then, otherwise), select(c, then, otherwise));
    }
    // The factor goes inside the selection, since it may be undefined where it is not chosen.
    const bool second = sides(condition) == chosen_side;
    const Formula zero = make_constant(0);
    Terms result;
    const auto add_selected = [&](FormulaPair term, bool when_true) {
      Formula& factor = second ? term.second : term.first;
      factor = make_select(condition, when_true ? factor : zero, when_true ? zero : factor);
      add(result, term);
    };
    for (const FormulaPair& term : *then) add_selected(term, true);
    for (const FormulaPair& term : *otherwise) add_selected(term, false);
    return result;
  }

  const std::vector<bool>& chosen_;
  const Formula one_ = make_constant(1);
  std::map<const FormulaNode*, unsigned> sides_;
  int products_ = 0;
};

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
    levels.push_back(make_formula(Operation::sin, times(make_constant(std::numbers::pi), a)));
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

std::optional<std::vector<FormulaPair>> separate_formula(const Formula& formula,
                                                         const std::vector<bool>& chosen) {
  return Separator(chosen).terms(formula);
}

std::optional<FormulaPair> linear_parts(const Formula& formula, int variable) {
  const Operation operation = formula->operation;
  if (operation == Operation::variable && formula->variable == variable)
    return FormulaPair{make_constant(0), make_constant(1)};
  std::array<FormulaPair, 3> parts;
  std::array<bool, 3> varies{};
  for (int k = 0; k < 3 && formula->operands[k]; ++k) {
    std::optional<FormulaPair> found = linear_parts(formula->operands[k], variable);
    if (!found) return std::nullopt;
    parts[k] = std::move(*found);
    varies[k] = parts[k].first != formula->operands[k];
  }
  if (varies == std::array<bool, 3>{}) return FormulaPair{formula, make_constant(0)};
  const auto& [a, b, c] = parts;
  const auto each = [&](const FormulaPair& left, const FormulaPair& right) {
    return FormulaPair{make_formula(operation, left.first, right.first),
                       make_formula(operation, left.second, right.second)};
  };
  if (operation == Operation::add || operation == Operation::subtract ||
      operation == Operation::negate)
    return each(a, b);
  if (operation == Operation::multiply && !varies[0]) return each({a.first, a.first}, b);
  if ((operation == Operation::multiply || operation == Operation::divide) && !varies[1])
    return each(a, {b.first, b.first});
  if (operation == Operation::select && !varies[0]) {
    return FormulaPair{make_select(a.first, b.first, c.first),
                       make_select(a.first, b.second, c.second)};
  }
  return std::nullopt;
}

}  // namespace eigenbayes::detail
