#pragma once

#include "core/log.hpp"
#include "fem/error_estimate.hpp"
#include "mesh/fitting.hpp"
#include "problem/domain.hpp"
#include "problem/forward_model.hpp"
#include "problem/truth.hpp"

// A layer of another material changes the solution everywhere, and two degrees agree perfectly on
// one that both miss. So meshes are cut along materials' jumps, and checked against their bounds.
namespace eigenbayes::detail {

/// The fields whose jumps a mesh should follow.
class Materials {
 public:
  Materials() = default;
  /// `guesses` are the truth and the prior's mean of an unknown material. `physics` must outlive
  /// this.
  Materials(const Physics& physics, std::vector<Field> guesses)
      : physics_(&physics), guesses_(std::move(guesses)) {}

  /// The mesh cut along their jumps and sharp peaks, if any lie inside its cells. Quadrilaterals
  /// and hexahedra are split into simplices for that, in `mesh` too. It is not collective.
  std::optional<FittedMesh> fit(Mesh& mesh) const;

 private:
  std::vector<Coefficient> bound_to(const Mesh& mesh) const;

  const Physics* physics_ = nullptr;
  std::vector<Field> guesses_;  ///< of unknown materials
};

/// Adds to `estimate` what assembly misses of the model's materials. Collective.
void estimate_material_error(const ForwardModel& model, double tolerance, ErrorEstimate& estimate);

/// Refuses a material of which the final mesh misses enough to spoil the readings. Collective.
/// Returns the place in the case of a material that jumps inside cells enough to matter, if any.
std::string require_resolved_materials(const ForwardModel& model, const Domain& domain, Log& log);

}  // namespace eigenbayes::detail
