#include "config/physics_kinds.hpp"

#include "physics/heat.hpp"
#include "physics/poisson.hpp"

namespace eigenbayes::detail {
namespace {

std::vector<Field> read_velocity(Section& model) {
  std::vector<Field> velocity = model.fields("velocity");
  if (std::ranges::all_of(velocity, &Field::is_zero)) velocity.clear();
  return velocity;
}

EquationOptions state_heat(Section& model) {
  model.require("conductivity",
                "Give a number, an expression in x, y and z, or a table by region.");
  const bool starts_steady = model.says("initial", "steady");
  return {.starts_steady = starts_steady,
          .conductivity = model.tensor("conductivity"),
          .initial = starts_steady ? std::nullopt : model.field("initial"),
          .capacity = model.field_or("capacity", 1),
          .reaction = model.field("reaction").value_or(Field(0)),
          .velocity = read_velocity(model),
          .experiments = {{.source = model.field_or("source", 0)}}};
}

std::shared_ptr<const Physics> read_heat(Section& model) {
  const EquationOptions stated = state_heat(model);
  return heat_physics(
      {stated.conductivity.value().scalar(), stated.capacity, stated.experiments[0].source});
}

EquationOptions state_poisson(Section& model) {
  return {.has_time = false,
          .starts_steady = true,
          .conductivity = model.tensor("conductivity"),
          .reaction = model.field("reaction").value_or(Field(0)),
          .velocity = read_velocity(model),
          .experiments = {{.source = model.field_or("source", 1)}}};
}

std::shared_ptr<const Physics> read_poisson(Section& model) {
  return poisson_physics(model.field_or("source", 1), model.origin("boundary"));
}

std::vector<PhysicsKind>& kinds() {
  static std::vector<PhysicsKind> all{
      {"heat",
       {"conductivity", "capacity", "source", "reaction", "initial", "velocity", "point_source"},
       read_heat,
       "to the heat model",
       state_heat},
      {"poisson",
       {"conductivity", "source", "reaction", "velocity", "point_source"},
       read_poisson,
       "to the Poisson model, which has no time",
       state_poisson}};
  return all;
}

}  // namespace

const std::vector<PhysicsKind>& physics_kinds() { return kinds(); }

bool register_physics(PhysicsKind kind) {
  kinds().push_back(std::move(kind));
  return true;
}

}  // namespace eigenbayes::detail
