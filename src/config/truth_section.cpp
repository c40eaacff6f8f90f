#include "config/truth_section.hpp"

#include <fmt/format.h>

#include "config/shared_keys.hpp"
#include "io/table.hpp"

namespace eigenbayes::detail {
namespace {

TrueValue read_field(Section& truth, const std::string& name, Sign sign, const Case& setup) {
  if (!truth.is_list(name)) return {truth.field_or(name, 0)};
  const auto prior = std::ranges::find(setup.unknowns.fields, name, &PriorOptions::name);
  if (prior == setup.unknowns.fields.end() || !prior->covariance->needs(1).is_piecewise) {
    truth.reject(
        name,
        "can be a list only with the regions prior. Give a number, an expression or a table.");
  }
  TrueValue value{.values = truth.numbers(name, sign == Sign::any ? Bounds() : Bounds::positive())};
  value.field.origin = truth.origin(name);
  return value;
}

TrueValue read_number(Section& truth, const std::string& name) {
  TrueValue value{truth.field_or(name, 0)};
  if (!value.field.by_region.empty() || !value.field.everywhere.is_constant())
    truth.reject(name, "must be one number, as the unknown is.");
  return value;
}

void read_values(Section& truth, const std::vector<EquationOptions::Unknown>& unknowns,
                 const Case& setup, TruthOptions& options) {
  std::vector<std::string> time_names{"t"};
  for (const HistoryOptions& history : setup.histories) time_names.push_back(history.name);
  for (int k = 0; const auto& [name, extent] : unknowns) {
    truth.require(name,
                  unknowns.size() == 1 && name == "field"
                      ? "Give the true unknown."
                      : "Give each unknown's true value, or field = \"prior\" to draw them all.");
    truth.allow_variables(extent == Extent::time ? time_names : std::vector<std::string>());
    const Sign sign = setup.model.physics ? setup.model.physics->role(k++).sign : Sign::any;
    options.of[name] = extent == Extent::body   ? read_field(truth, name, sign, setup)
                       : extent == Extent::time ? TrueValue{read_function_of_time(truth, name)}
                                                : read_number(truth, name);
  }
}

}  // namespace

TruthOptions read_truth(Section& root, const Case& setup) {
  std::vector<EquationOptions::Unknown> unknowns{{"field", Extent::body}};
  if (const auto& equation = setup.model.equation) unknowns = equation->options.unknowns;
  const bool has_own_field = !unknowns.empty() && unknowns[0].name == "field";
  for (const Number& number : setup.unknowns.numbers)
    unknowns.push_back({number.name, Extent::constant});
  Section::Keys keys{"field", "points", "design", "times", "sigma", "correlation_time"};
  for (const auto& [name, extent] : unknowns) {
    if (name != "field") keys.push_back(name);
  }

  Section truth = root.child("truth", keys);
  TruthOptions options{.is_drawn = truth.says("field", "prior")};
  if (options.is_drawn && has_own_field && !root.has("prior"))
    truth.reject("field", "needs a [prior] table to draw from.");
  if (!options.is_drawn) read_values(truth, unknowns, setup, options);
  options.points = truth.integer("points", 1, most_table_rows);
  options.design = truth.choice_or("design", {"grid", "random"}, Design::grid);
  if (options.points && setup.model.physics && setup.model.physics->traits().has_time) {
    options.times = read_times(truth, "times");
    if (*options.points * static_cast<double>(options.times.size()) > most_table_rows)
      truth.reject("times",
                   fmt::format("and truth.points make more than {} readings.", most_table_rows));
  }
  options.sigma = truth.number("sigma", Bounds::non_negative());
  options.correlation_time = truth.number("correlation_time", Bounds::non_negative());
  truth.finish(options.is_drawn
                   ? "where field = \"prior\" draws every unknown, or without truth.points"
                   : "here: `field` needs an unknown of [prior], and `times` needs `points`");
  return options;
}

}  // namespace eigenbayes::detail
