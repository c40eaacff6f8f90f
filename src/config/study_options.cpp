#include "config/study_options.hpp"

#include "config/unknown_section.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "io/cells.hpp"
#include "problem/case.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t most_values = 1000;

std::vector<std::string> split_values(std::string_view list) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  for (const char c : list) {
    if (c == ',' && depth == 0 && quote == 0) {
      values.emplace_back();
      continue;
    }
    values.back() += c;
    if (quote != 0) {
      quote = c == quote ? '\0' : quote;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
    }
  }
  for (std::string& value : values) value = std::string(trimmed(value));
  return values;
}

}  // namespace

StudyFile read_study(const CaseSource& source, const std::string& vary, int replicates,
                     const Comm& world) {
  const std::size_t equals = vary.find('=');
  StudyFile result{{.key = std::string(trimmed(std::string_view(vary).substr(0, equals))),
                    .replicates = replicates}};
  const std::vector<std::string> values =
      vary.empty() ? std::vector<std::string>{"as given"}
                   : split_values(std::string_view(vary).substr(equals + 1));
  if (!vary.empty() && (equals == std::string::npos || values.size() > most_values ||
                        std::ranges::count(values, "") > 0)) {
    refuse(
        "--vary {} is not of the form KEY=A,B,... with at most {} values, as in --vary "
        "truth.points=100,400.",
        excerpt(vary), most_values);
  }
  for (const std::string& text : values) {
    CaseSource varied = source;
    if (!vary.empty()) varied.overrides.push_back(fmt::format("{}={}", result.study.key, text));
    const CaseFile read = read_case(std::move(varied), Command::study, world);
    Study::Value& value = result.study.values.emplace_back(Study::Value{
        text, read.setup, {}, read.setup->truth.value().is_drawn, read.has_fixed_steps});
    for (const FunctionalOptions& functional : read.setup->functionals)
      value.functionals.push_back(functional.name);
    std::ranges::move(number_names(read.setup->unknowns), std::back_inserter(value.functionals));
    if (value.draws_truths)
      std::ranges::copy(read.setup->unknowns.shape_names(), std::back_inserter(value.functionals));
    if (!result.first.setup) result.first = read;
    // No value's input may be replaced by the results.
    result.first.inputs.insert(result.first.inputs.end(), read.inputs.begin(), read.inputs.end());
  }
  return result;
}

}  // namespace eigenbayes::detail
