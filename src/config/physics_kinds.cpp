#include "config/physics_kinds.hpp"

#include "physics/heat.hpp"
#include "physics/poisson.hpp"

namespace eigenbayes::detail {
namespace {

std::shared_ptr<const Physics> read_heat(Section& model) {
  model.require("conductivity",
                "Give a number, an expression in x, y and z, or a table by region.");
  return heat_physics({.conductivity = model.field_or("conductivity", 1),
                       .capacity = model.field_or("capacity", 1),
                       .source = model.field_or("source", 0)});
}

std::shared_ptr<const Physics> read_poisson(Section& model) {
  return poisson_physics(model.field_or("source", 1), model.origin("boundary"));
}

std::vector<PhysicsKind>& kinds() {
  static std::vector<PhysicsKind> all{
      {"heat", {"conductivity", "capacity", "source"}, read_heat},
      {"poisson",
       {"source"},
       read_poisson,
       "to the Poisson model, whose conductivity is the unknown and which has no time"}};
  return all;
}

}  // namespace

const std::vector<PhysicsKind>& physics_kinds() { return kinds(); }

bool register_physics(PhysicsKind kind) {
  kinds().push_back(std::move(kind));
  return true;
}

}  // namespace eigenbayes::detail
