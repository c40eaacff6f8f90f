#include "fem/expression.hpp"

#include <fmt/core.h>

#include "fem/enclosure.hpp"
#include "fem/formula_algebra.hpp"
#include "fem/formula_levels.hpp"
#include "fem/formula_parser.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int coordinates = 3;

Enclosure enclose_leaf(const FormulaNode& node, const Hull& hull,
                       std::span<const Interval> further) {
  if (node.is_constant()) return Enclosure::constant(node.value);
  if (node.variable < coordinates) return Enclosure::coordinate(node.variable, hull);
  const int k = node.variable - coordinates;
  return Enclosure::smooth(k < std::ssize(further) ? further[k] : Interval::whole_line());
}

Enclosure enclose_tree(const FormulaNode& root, const Hull& hull,
                       std::span<const Interval> further) {
  // Long sums nest in their first operand, so that is followed without recursion.
  std::vector<const FormulaNode*> spine;
  const FormulaNode* node = &root;
  for (; node->operands[0]; node = node->operands[0].get()) spine.push_back(node);
  Enclosure value = enclose_leaf(*node, hull, further);
  for (; !spine.empty(); spine.pop_back()) {
    const Operation operation = spine.back()->operation;
    const auto operand = [&](int k) {
      return enclose_tree(*spine.back()->operands[k], hull, further);
    };
    if (operation == Operation::select) {
      value = value.is_constant() ? operand(value.centre != 0 ? 1 : 2)
                                  : enclose_selection(std::move(value), operand(1), operand(2));
    } else if (spine.back()->operands[1]) {
      value = enclose(operation, std::move(value), operand(1), hull);
    } else {
      value = enclose(operation, std::move(value), hull);
    }
  }
  return value;
}

}  // namespace

/// The tree as steps on numbered slots, of which the first hold the variables.
struct Expression::Program {
  /// slots[result] = operation(slots[a], slots[b]), where Operation::variable copies. The exception
  /// is Operation::select, which skips `result` steps if slots[a] is zero.
  struct Step {
    Operation operation;
    int result;
    int a;
    int b;
  };

  Program(Formula formula, const std::vector<std::string>& variables)
      : tree(std::move(formula)), names(variables), slots(variables.size(), NAN) {
    answer = compile(*tree);
  }

  int new_slot(double value = 0) {
    slots.push_back(value);
    return static_cast<int>(slots.size()) - 1;
  }

  /// Returns the slot that will hold the node's value.
  int compile(const FormulaNode& node) {
    if (node.is_constant()) return new_slot(node.value);
    if (node.operation == Operation::variable) return node.variable;
    const int a = compile(*node.operands[0]);
    const int result = new_slot();
    if (node.operation != Operation::select) {
      const int b = node.operands[1] ? compile(*node.operands[1]) : a;
      steps.push_back({node.operation, result, a, b});
      return result;
    }
    const std::size_t to_otherwise = add_branch(a, *node.operands[1], result);
    const std::size_t to_end = add_branch(new_slot(0), *node.operands[2], result);
    steps[to_otherwise].result = static_cast<int>(to_end - to_otherwise);
    steps[to_end].result = static_cast<int>(steps.size() - 1 - to_end);
    return result;
  }

  /// Adds a skip, whose position it returns, and the steps that put the node's value in `result`.
  std::size_t add_branch(int condition, const FormulaNode& node, int result) {
    const std::size_t skip = steps.size();
    steps.push_back({Operation::select, 0, condition, condition});
    const int value = compile(node);
    steps.push_back({Operation::variable, result, value, value});
    return skip;
  }

  double run(const Point& x) {
    double* const slot = slots.data();
    std::copy(x.begin(), x.end(), slot);
    for (const Step *step = steps.data(), *end = step + steps.size(); step != end; ++step) {
      if (step->operation != Operation::select) {
        slot[step->result] = operate(step->operation, slot[step->a], slot[step->b]);
      } else if (slot[step->a] == 0) {
        step += step->result;
      }
    }
    return slot[answer];
  }

  Formula tree;
  std::vector<std::string> names;
  std::string text;  ///< empty unless it was parsed
  std::vector<double> slots;
  std::vector<Step> steps;
  int answer = 0;
};

Expression::Expression(Tree tree, const std::vector<std::string>& names) : value_(tree->value) {
  if (!tree->is_constant()) program_ = std::make_shared<Program>(std::move(tree), names);
}

Expression::Expression(const std::string& text, const std::string& origin,
                       const std::vector<std::string>& further) {
  std::vector<std::string> names{"x", "y", "z"};
  names.insert(names.end(), further.begin(), further.end());
  *this = Expression(parse_formula(text, names, origin), names);
  if (program_) program_->text = text;
}

bool Expression::is_free_name(std::string_view name) {
  return can_name_variable(name) && name != "x" && name != "y" && name != "z";
}

std::optional<int> Expression::number_of(std::string_view name) const {
  if (!program_) return std::nullopt;
  const auto found = std::ranges::find(program_->names, name);
  if (found == program_->names.end()) return std::nullopt;
  return static_cast<int>(found - program_->names.begin());
}

bool Expression::uses(std::string_view name) const {
  const std::optional<int> variable = number_of(name);
  return variable && uses_variable(program_->tree, *variable);
}

std::string Expression::key() const {
  if (!program_) return fmt::format("{}", value_);
  return program_->text.empty() ? fingerprint_text(program_->tree, program_->names)
                                : program_->text;
}

double Expression::operator()(const Point& x) const { return program_ ? program_->run(x) : value_; }

double Expression::operator()(const Point& x, std::span<const double> further) const {
  if (!program_) return value_;
  const auto slots = std::span(program_->slots).first(program_->names.size()).subspan(coordinates);
  std::copy_n(further.begin(), std::min(further.size(), slots.size()), slots.begin());
  const double value = program_->run(x);
  std::ranges::fill(slots, NAN);
  return value;
}

Expression Expression::with(std::string_view name, double value) const {
  if (!uses(name)) return *this;
  return {substitute(program_->tree, *number_of(name), value), program_->names};
}

Enclosure Expression::enclose(const Hull& hull, std::span<const Interval> further) const {
  return program_ ? enclose_tree(*program_->tree, hull, further) : Enclosure::constant(value_);
}

Expression::Bounds Expression::bounds(const Box& box, std::span<const Interval> further) const {
  const Enclosure enclosure = enclose(Hull(box), further);
  Bounds result{enclosure.range, !enclosure.has(Feature::Kind::front)};
  for (const Feature& feature : enclosure.features) result.hidden += feature.size;
  return result;
}

std::vector<Expression> Expression::jump_levels() const {
  std::vector<Expression> levels;
  if (!program_) return levels;
  for (const Formula& level : jump_levels_of(program_->tree))
    levels.push_back({level, program_->names});
  return levels;
}

std::vector<Expression> Expression::peak_levels() const {
  std::vector<Expression> levels;
  if (!program_) return levels;
  for (const Formula& level : peak_levels_of(program_->tree))
    levels.push_back({level, program_->names});
  return levels;
}

std::optional<std::vector<Expression::Term>> Expression::separate(
    const std::vector<std::string>& names) const {
  if (!program_) return value_ == 0 ? std::vector<Term>() : std::vector{Term{*this, Expression(1)}};
  std::vector<bool> chosen(program_->names.size());
  for (const std::string& name : names) {
    if (const std::optional<int> variable = number_of(name)) chosen[*variable] = true;
  }
  const auto pairs = separate_formula(program_->tree, chosen);
  if (!pairs) return std::nullopt;
  std::vector<Term> terms;
  for (const auto& [without, only] : *pairs)
    terms.push_back({{without, program_->names}, {only, program_->names}});
  return terms;
}

std::optional<Expression::Line> Expression::linear_in(std::string_view name) const {
  if (!uses(name)) return Line{*this, Expression(0)};
  const std::optional<FormulaPair> parts = linear_parts(program_->tree, *number_of(name));
  if (!parts) return std::nullopt;
  return Line{{parts->first, program_->names}, {parts->second, program_->names}};
}

}  // namespace eigenbayes::detail
