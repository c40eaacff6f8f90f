#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/experiment_data.hpp"
#include "config/experiment_section.hpp"
#include "config/physics_kinds.hpp"
#include "config/sections.hpp"
#include "core/text.hpp"
#include "physics/equation_physics.hpp"

namespace eigenbayes::detail {
namespace {

/// It may become part of a file's name, and a cell of a spreadsheet.
bool is_plain_name(std::string_view name) {
  constexpr std::size_t longest = 60;
  const auto is_letter = [](unsigned char c) { return c >= 0x80 || std::isalnum(c) != 0; };
  return !name.empty() && name.size() <= longest && is_letter(name[0]) &&
         std::ranges::all_of(name, [&](char c) {
           return is_letter(c) || std::string_view(" .-_").find(c) != std::string_view::npos;
         });
}

/// Whether its one unknown is that of [prior], and nothing else changes or decays.
bool is_plain(const EquationOptions& equation) {
  const bool is_simple = equation.experiments.size() == 1 &&
                         equation.experiments[0].points.empty() && equation.velocity.empty() &&
                         (!equation.conductivity || equation.conductivity->is_scalar());
  return leaves_a_field_to_prior(equation) && is_simple && equation.reaction.is_zero() &&
         !equation.uses("t") &&
         std::ranges::none_of(equation.histories,
                              [&](const std::string& name) { return equation.uses(name); });
}

void add_experiments(Section& root, std::vector<std::string> variables, EquationOptions& equation) {
  std::vector<Experiment>& all = equation.experiments;
  root.allow_variables(std::move(variables));
  for (Section& entry : experiment_sections(root)) {
    entry.require("name", "Give the experiment a name.");
    Experiment experiment = read_experiment(entry, all[0]);
    experiment.name = entry.text("name");
    if (!is_plain_name(experiment.name))
      entry.reject("name",
                   "must have 1 to 60 letters, digits, blanks, dots, - and _, and begin with a "
                   "letter or a digit.");
    if (std::ranges::count(all, lowercase(experiment.name),
                           [](const Experiment& one) { return lowercase(one.name); }) > 0)
      entry.reject("name", "is that of an earlier experiment. Give each its own.");
    all.push_back(std::move(experiment));
  }
  root.allow_variables({});
  // Where the model has no boundary, the first that is given serves the priors and the others.
  const auto given =
      std::ranges::find_if(all, [](const Experiment& one) { return !one.boundary.origin.empty(); });
  for (Experiment& experiment : all) {
    if (given != all.end() && experiment.boundary.origin.empty())
      experiment.boundary = given->boundary;
  }
  align_boundaries(all);
}

/// Leaves a plain case as it is.
void state_equation(Section& root, Section& model, const PhysicsKind& kind,
                    const DeclaredUnknowns& declared, Case& setup) {
  if (root.has("experiment") || model.has("point_source") || model.has("velocity"))
    model.field_or("source", 0);
  const std::string lacks_source = model.has("source") ? "" : model.origin("source");
  EquationOptions equation = kind.state(model);
  equation.experiments[0] = read_experiment(model, std::move(equation.experiments[0]));
  add_experiments(root, declared.variables(setup.histories), equation);
  setup.model.boundary = equation.experiments[0].boundary;
  for (Experiment& experiment : equation.experiments) {
    if (experiment.boundary.origin.empty()) experiment.boundary.origin = model.origin("boundary");
  }
  for (const HistoryOptions& history : setup.histories) equation.histories.push_back(history.name);
  if (declared.empty() && is_plain(equation) && !reads_an_unknown(root)) return;
  if (!lacks_source.empty() && !equation.experiments[0].source.is_zero()) {
    setup.warnings.push_back(
        lacks_source +
        " is missing, and for this model it is 1 by default. Give source = 0 if there is none.");
  }
  setup.unknowns = place_unknowns(root, declared, equation);
  set_equation(std::move(equation), setup);
}

}  // namespace

void set_equation(EquationOptions equation, Case& setup) {
  setup.model.equation = std::make_shared<Equation>(std::move(equation));
  StatedEquation stated{setup.model.equation, std::make_shared<std::vector<KnownHistory>>(), {}};
  for (const Number& number : setup.unknowns.numbers)
    stated.numbers.push_back(number.prior.value(0));
  setup.model.physics = equation_physics(std::move(stated));
}

void read_model(Section& root, const DeclaredUnknowns& declared, Case& setup) {
  Section::Keys names;
  Section::Keys keys{"kind"};
  for (const PhysicsKind& kind : physics_kinds()) {
    names.push_back(kind.name);
    for (const std::string_view key : kind.keys) {
      if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  keys.insert(keys.end(), {"time", "boundary"});
  const std::string choices = fmt::format("\"{}\"", fmt::join(names, "\" or \""));
  Section model = root.require("model", fmt::format("Add a [model] table with kind = {}.", choices))
                      .child("model", keys);
  const PhysicsKind& kind = physics_kinds()
      [model.require("kind", fmt::format("Give {}.", choices)).choice("kind", names).value()];
  ModelOptions& options = setup.model;
  if (kind.state) model.allow_variables(declared.variables(setup.histories));
  if (!kind.state && !declared.empty())
    root.reject("unknown",
                "does not apply to this kind of model, whose one unknown is that of [prior].");
  if (kind.state) {
    state_equation(root, model, kind, declared, setup);
  } else {
    if (root.has("experiment")) root.reject("experiment", "does not apply to this kind of model.");
    options.boundary = read_boundary(model, {});
  }
  if (!options.physics) options.physics = kind.read(model);
  if (options.physics->traits().has_time)
    options.time = model.number("time", Bounds::non_negative());
  model.finish(kind.description);
}

}  // namespace eigenbayes::detail
