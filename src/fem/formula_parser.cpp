#include "fem/formula_parser.hpp"

#include <algorithm>
#include <charconv>
#include <numbers>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

/// These keep the parser, and all that walks the tree, within the stack.
constexpr std::size_t longest_text = 20000;
constexpr int deepest_brackets = 1000;
/// How much of the text a message repeats.
constexpr std::size_t longest_echo = 100;

constexpr int any_number = -1;

struct Function {
  std::string_view name;
  Operation operation;
  int arguments = 1;
};

// clang-format off
constexpr auto functions = std::to_array<Function>({
    {"abs", Operation::abs}, {"sign", Operation::sign}, {"floor", Operation::floor},
    {"rint", Operation::floor}, {"sqrt", Operation::sqrt}, {"exp", Operation::exp},
    {"log", Operation::log}, {"ln", Operation::log}, {"log2", Operation::log2},
    {"log10", Operation::log10}, {"sin", Operation::sin}, {"cos", Operation::cos},
    {"tan", Operation::tan}, {"asin", Operation::asin}, {"acos", Operation::acos},
    {"atan", Operation::atan}, {"sinh", Operation::sinh}, {"cosh", Operation::cosh},
    {"tanh", Operation::tanh}, {"asinh", Operation::asinh}, {"acosh", Operation::acosh},
    {"atanh", Operation::atanh}, {"erf", Operation::erf}, {"pow", Operation::power, 2},
    {"atan2", Operation::atan2, 2}, {"min", Operation::min, any_number},
    {"max", Operation::max, any_number}, {"sum", Operation::add, any_number},
    {"avg", Operation::add, any_number}});
// clang-format on

std::optional<double> constant_named(std::string_view name) {
  if (name == "pi" || name == "_pi") return std::numbers::pi;
  if (name == "e" || name == "_e") return std::numbers::e;
  return std::nullopt;
}

const Function* function_named(std::string_view name) {
  const auto* found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : found;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Recursive descent, with a member for each precedence from the lowest.
class Parser {
 public:
  Parser(std::string_view text, std::span<const std::string> names, const std::string& origin)
      : text_(text), names_(names), origin_(origin) {}

  Formula whole() {
    if (text_.size() > longest_text) {
      reject(fmt::format("it has {} characters, and may have {}. Shorten it", text_.size(),
                         longest_text));
    }
    Formula formula = conditional();
    skip_blanks();
    if (at_ < text_.size()) expected("an operator, such as *,");
    return formula;
  }

 private:
  Formula conditional() {
    if (++depth_ > deepest_brackets)
      reject(fmt::format("it is nested more than {} deep. Simplify it", deepest_brackets));
    std::vector<std::pair<Formula, Formula>> cases;
    Formula last = disjunction();
    while (accept("?")) {
      cases.emplace_back(last, conditional());
      if (!accept(":")) expected("the : of a ? b : c");
      last = disjunction();
    }
    for (auto entry = cases.rbegin(); entry != cases.rend(); ++entry)
      last = make_select(entry->first, entry->second, last);
    --depth_;
    return last;
  }

  Formula disjunction() {
    Formula left = conjunction();
    while (accept("||"))
      left = make_select(left, make_constant(1), make_truth_value(conjunction()));
    return left;
  }

  Formula conjunction() {
    Formula left = comparison();
    while (accept("&&")) left = make_select(left, make_truth_value(comparison()), make_constant(0));
    return left;
  }

  std::string_view accept_comparison() {
    for (const std::string_view symbol : {"<=", ">=", "==", "!=", "<", ">"}) {
      if (accept(symbol)) return symbol;
    }
    return {};
  }

  Formula comparison() {
    const std::size_t start = at_;
    Formula left = sum();
    const std::string_view symbol = accept_comparison();
    if (symbol.empty()) return left;
    const std::size_t middle = at_;
    Formula right = sum();
    if (const std::size_t end = at_; !accept_comparison().empty()) {
      sum();
      reject(fmt::format("comparisons cannot be chained. Write {} && {}", part(start, end),
                         part(middle, at_)));
    }
    if (symbol[0] == '>') std::swap(left, right);
    return make_formula(symbol == "=="       ? Operation::equal
                        : symbol == "!="     ? Operation::not_equal
                        : symbol.size() == 2 ? Operation::less_equal
                                             : Operation::less,
                        left, right);
  }

  Formula sum() {
    Formula left = product();
    for (bool plus = false; (plus = accept("+")) || accept("-");)
      left = make_formula(plus ? Operation::add : Operation::subtract, left, product());
    return left;
  }

  Formula product() {
    Formula left = signed_power();
    for (bool times = false; (times = accept("*")) || accept("/");)
      left = make_formula(times ? Operation::multiply : Operation::divide, left, signed_power());
    return left;
  }

  /// -a^-b^c is -(a^(-(b^c))).
  Formula signed_power() {
    std::vector<std::pair<bool, Formula>> tower;
    do {
      const bool negative = !accept("+") && accept("-");
      tower.emplace_back(negative, primary());
    } while (accept("^") || accept("**"));
    Formula result;
    for (auto entry = tower.rbegin(); entry != tower.rend(); ++entry) {
      result = result ? make_formula(Operation::power, entry->second, result) : entry->second;
      if (entry->first) result = make_formula(Operation::negate, result);
    }
    return result;
  }

  Formula primary() {
    if (accept("(")) {
      Formula inner = conditional();
      if (!accept(")")) expected("a closing bracket");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') return number();
    const std::size_t start = at_;
    while (is_in_name(peek())) ++at_;
    const std::string_view name = text_.substr(start, at_ - start);
    if (name.empty()) expected("a number, a name or a bracket");
    if (const auto found = std::ranges::find(names_, name); found != names_.end())
      return make_variable(static_cast<int>(found - names_.begin()));
    if (const std::optional<double> value = constant_named(name)) return make_constant(*value);
    if (const Function* function = function_named(name)) return call(*function);
    reject_name(name);
  }

  Formula number() {
    double value = 0;
    const char* first = text_.data() + at_;
    const auto [end, error] = std::from_chars(first, text_.data() + text_.size(), value);
    if (error == std::errc::invalid_argument) expected("a number");
    const std::string_view digits(first, end);
    if (error != std::errc() && digits.find('-') == std::string_view::npos)
      reject(fmt::format("{} is too large for a number. Keep below 1e308", excerpt(digits)));
    at_ += digits.size();
    if (std::ranges::all_of(digits, is_digit)) end_of_integer_ = at_;
    return make_constant(value);
  }

  Formula call(const Function& function) {
    if (!accept("(")) expected(fmt::format("the bracket of {}(...)", function.name));
    std::vector<Formula> arguments{conditional()};
    std::optional<std::size_t> doubtful_comma;
    bool has_spaced_comma = false;
    while (accept(",")) {
      if (at_ - 1 == end_of_integer_ && is_digit(peek())) doubtful_comma = at_ - 1;
      has_spaced_comma = has_spaced_comma || peek() == ' ';
      arguments.push_back(conditional());
    }
    if (!accept(")")) expected("a closing bracket");
    const auto count = static_cast<int>(arguments.size());
    const bool is_list_of_numbers =
        !has_spaced_comma && std::ranges::all_of(arguments, &FormulaNode::is_constant);
    // The comma is doubtful only if the call would make sense with one argument fewer.
    if (doubtful_comma && (function.arguments == any_number ? count > 2 && !is_list_of_numbers
                                                            : count > function.arguments)) {
      reject_decimal_comma(*doubtful_comma);
    }
    if (function.arguments != any_number && count != function.arguments) {
      reject(fmt::format("{} takes {}, and has {}", function.name,
                         function.arguments == 1 ? "one argument" : "two arguments", count));
    }

    Formula result = arguments[0];
    if (function.name == "rint") result = make_formula(Operation::add, result, make_constant(0.5));
    if (function.arguments == 1) return make_formula(function.operation, result);
    for (int k = 1; k < count; ++k) result = make_formula(function.operation, result, arguments[k]);
    return function.name == "avg" ? make_formula(Operation::divide, result, make_constant(count))
                                  : result;
  }

  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  void skip_blanks() {
    while (peek() > '\0' && peek() <= ' ') ++at_;
  }

  bool accept(std::string_view symbol) {
    skip_blanks();
    const bool found = text_.substr(at_).starts_with(symbol);
    if (found) at_ += symbol.size();
    return found;
  }

  /// A part of the text for a message, without the blanks around it.
  std::string part(std::size_t from, std::size_t to) const {
    while (from < to && text_[from] == ' ') ++from;
    while (from < to && text_[to - 1] == ' ') --to;
    return excerpt(text_.substr(from, to - from));
  }

  [[noreturn]] void reject(std::string_view problem) const {
    refuse("{} = \"{}\" is not a valid expression: {}{}", origin_, excerpt(text_, longest_echo),
           problem, problem.ends_with('?') ? "" : ".");
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (peek() == '=') reject("compare with ==, not =");
    if (peek() == ',') reject("a comma separates arguments; write 1.5, not 1,5");
    constexpr std::size_t context = 20;
    const std::string place =
        at_ == text_.size()
            ? "the end"
            : fmt::format("character {}, \"{}\"", at_ + 1, excerpt(text_.substr(at_), context));
    reject(fmt::format("{} is needed at {}. {}", what, place, advice()));
  }

  [[noreturn]] void reject_decimal_comma(std::size_t comma) const {
    std::size_t from = comma;
    std::size_t to = comma + 1;
    while (from > 0 && is_digit(text_[from - 1])) --from;
    while (to < text_.size() && is_digit(text_[to])) ++to;
    reject(
        fmt::format("{0},{1} looks like a decimal comma. Write {0}.{1} for one number, or "
                    "\"{0}, {1}\" with a blank for two",
                    part(from, comma), part(comma + 1, to)));
  }

  [[noreturn]] void reject_name(std::string_view name) {
    std::vector<std::string_view> known;
    if (accept("(")) {
      for (const Function& function : functions) known.push_back(function.name);
    } else {
      known.assign(names_.begin(), names_.end());
      known.insert(known.end(), {"pi", "e"});
    }
    // Any name of one letter is one edit from any other.
    const std::string shown = excerpt(name);
    const std::string_view nearest = nearest_word(shown, known);
    if (name == "T" && nearest == "t") {
      reject("the name \"T\" is unknown. Did you mean t? No input may depend on the temperature");
    }
    const bool is_plausible = name.size() > 1 || lowercase(name) == lowercase(nearest);
    reject(fmt::format("the name \"{}\" is unknown.{} {}", shown,
                       is_plausible ? fmt::format(" Did you mean {}?", nearest) : "", advice()));
  }

  std::string advice() const {
    std::string variables;
    for (const std::string& name : names_) variables += name + ", ";
    return fmt::format(
        "Use numbers, {}pi, + - * / ^, functions such as exp and sin, && and ||, and "
        "a < b ? c : d",
        variables);
  }

  std::string_view text_;
  std::span<const std::string> names_;
  const std::string& origin_;
  std::size_t at_ = 0;
  std::size_t end_of_integer_ = std::string_view::npos;  ///< of the last one that was read
  int depth_ = 0;
};

}  // namespace

Formula parse_formula(std::string_view text, std::span<const std::string> names,
                      const std::string& origin) {
  return Parser(text, names, origin).whole();
}

bool can_name_variable(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_in_name) &&
         !constant_named(name) && function_named(name) == nullptr;
}

}  // namespace eigenbayes::detail
