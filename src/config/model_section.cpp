#include <fmt/format.h>

#include "config/physics_kinds.hpp"
#include "config/sections.hpp"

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

}  // namespace

ModelOptions read_model(Section& root) {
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
  ModelOptions options{kind.read(model)};
  if (options.physics->traits().has_time)
    options.time = model.number("time", Bounds::non_negative());
  if (model.has("boundary")) {
    Section boundary = model.child("boundary", {});
    options.boundary = {{}, boundary.origin()};
    for (const std::string& part : boundary.keys()) {
      options.boundary.conditions.push_back(read_condition(boundary, part));
    }
  }
  model.finish(kind.description);
  return options;
}

}  // namespace eigenbayes::detail
