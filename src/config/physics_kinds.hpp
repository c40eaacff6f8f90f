#pragma once

#include <string_view>

#include "config/section.hpp"
#include "physics/equation.hpp"
#include "physics/physics.hpp"

namespace eigenbayes::detail {

/// One value of model.kind.
struct PhysicsKind {
  std::string_view name;
  /// Its own keys in [model]. `boundary`, and `time` if it has one, are read for it.
  Section::Keys keys;
  std::function<std::shared_ptr<const Physics>(Section& model)> read;
  /// Ends the refusal of another kind's key: "model.time does not apply ...".
  std::string_view description = "to this kind of model";
  /// If given, it reads the same keys as an equation whose inputs may change or be unknown. `read`
  /// then serves only the cases in which none does.
  std::function<EquationOptions(Section& model)> state;
};

const std::vector<PhysicsKind>& physics_kinds();
/// Adds a kind from outside this folder. It returns true, so that it can initialise a constant.
bool register_physics(PhysicsKind kind);

}  // namespace eigenbayes::detail
