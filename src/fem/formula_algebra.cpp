#include "fem/formula_algebra.hpp"

#include <map>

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

}  // namespace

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
