#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/physics_kinds.hpp"
#include "config/sections.hpp"
#include "physics/equation_physics.hpp"

namespace eigenbayes::detail {
namespace {

BoundaryCondition read_condition(Section& boundary, const std::string& part) {
  Section entry = boundary.child(part, {"dirichlet", "neumann", "robin", "ambient"});
  entry.exclude("dirichlet", "neumann");
  entry.exclude("dirichlet", "robin");
  entry.exclude("neumann", "robin");
  if (const auto transfer = entry.field("robin")) {
    return {part, BoundaryKind::robin, entry.field_or("ambient", 0), *transfer};
  }
  const bool is_flux = entry.has("neumann");
  if (!is_flux) entry.require("dirichlet", "Give this part dirichlet, neumann or robin.");
  BoundaryCondition condition{part, is_flux ? BoundaryKind::neumann : BoundaryKind::dirichlet,
                              entry.field_or(is_flux ? "neumann" : "dirichlet", 0), Field()};
  entry.finish("without robin");
  return condition;
}

BoundaryOptions read_boundary(Section& model) {
  if (!model.has("boundary")) return {};
  Section boundary = model.child("boundary", {});
  BoundaryOptions options{{}, boundary.origin()};
  for (const std::string& part : boundary.keys())
    options.conditions.push_back(read_condition(boundary, part));
  return options;
}

/// Whether its one unknown is that of [prior], and nothing else changes or decays.
bool is_plain(const EquationOptions& equation) {
  const bool has_own_field =
      equation.has_time ? !equation.initial && !equation.starts_steady : !equation.conductivity;
  return has_own_field && equation.reaction.is_zero() && !equation.uses("t") &&
         std::ranges::none_of(equation.histories,
                              [&](const std::string& name) { return equation.uses(name); });
}

/// Leaves a plain case as it is.
void state_equation(Section& root, Section& model, const PhysicsKind& kind,
                    const DeclaredUnknowns& declared, Case& setup) {
  const std::string lacks_source = model.has("source") ? "" : model.origin("source");
  EquationOptions equation = kind.state(model);
  equation.boundary = setup.model.boundary;
  if (equation.boundary.origin.empty()) equation.boundary.origin = model.origin("boundary");
  for (const HistoryOptions& history : setup.histories) equation.histories.push_back(history.name);
  if (declared.empty() && is_plain(equation)) return;
  if (!lacks_source.empty() && !equation.source.is_zero()) {
    setup.warnings.push_back(
        lacks_source +
        " is missing, and for this model it is 1 by default. Give source = 0 if there is none.");
  }
  setup.unknowns = place_unknowns(root, declared, equation);
  setup.model.equation = std::make_shared<Equation>(std::move(equation));
  StatedEquation stated{setup.model.equation, std::make_shared<std::vector<KnownHistory>>(), {}};
  for (const Number& number : setup.unknowns.numbers)
    stated.numbers.push_back(number.prior.value(0));
  setup.model.physics = equation_physics(std::move(stated));
}

}  // namespace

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
  options.boundary = read_boundary(model);
  if (kind.state) state_equation(root, model, kind, declared, setup);
  if (!options.physics) options.physics = kind.read(model);
  if (options.physics->traits().has_time)
    options.time = model.number("time", Bounds::non_negative());
  model.finish(kind.description);
}

}  // namespace eigenbayes::detail
