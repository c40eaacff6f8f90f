#include "problem/materials.hpp"

#include <set>

#include "core/error.hpp"
#include "fem/patch.hpp"
#include "fem/unseen_variation.hpp"
#include "mesh/refinement.hpp"

namespace eigenbayes::detail {
namespace {

/// A missed share of a material changes the readings by about that share of their size. This much
/// of the noise is negligible, as long as the share is below the next.
constexpr double negligible_noise = 0.02;
constexpr double loosest_target = 5e-3;
/// The target has a margin, so only a miss by this factor can move the answer.
constexpr double margin = 10;
/// A material of which a smaller share is blurred cannot spoil the readings.
constexpr double harmful_blur = 0.03;

/// The share of a material that may be missed.
double target_share(const ForwardModel& model, double tolerance) {
  const Partition& sensors = model.discretisation.sensors.entries;
  const Vector readings = model.truth                 ? model.true_readings()
                          : model.data.values.empty() ? Vector()
                                                      : sensors.select(model.data.values);
  const Vector noise = sensors.select(model.data.sigma);
  const double datum = model.map().baseline().datum;
  double square = 0;
  for (std::size_t i = 0; i < readings.size(); ++i)
    square += std::pow((readings[i] - datum) / noise[i], 2);
  const double size = std::sqrt(model.discretisation.grid.space.sum(square) / model.data.size());
  return std::fmax(tolerance, size > 0 ? std::min(negligible_noise / size, loosest_target) : 0);
}

/// Calls `visit` with each material and what the mesh misses of it.
void for_each_material(
    const ForwardModel& model,
    const std::function<void(const Coefficient&, const UnseenVariation&)>& visit) {
  const Space& space = model.discretisation.level.space;
  const Quadrature rule = model.physics.material_rule(space);
  std::vector<Coefficient> materials = model.physics.materials(space.mesh().local());
  for (int k = 0; model.truth && k < std::ssize(model.truth->unknowns); ++k) {
    if (model.physics.role(k).is_material) materials.push_back(model.truth->unknowns[k]);
  }
  for (int k = 0; k < std::ssize(model.unknowns) && model.unknowns[k].is_on_body(); ++k) {
    const Unknown& unknown = model.unknowns[k];
    const bool is_material = model.physics.role(k).is_material;
    if (is_material) materials.push_back(unknown.centre());
    if (is_material || unknown.link == Link::identity) continue;
    // Behind a link, the field's changes are in proportion to its centre, and live on the nodes.
    // Only a feature that no cell holds is lost to them.
    UnseenVariation unseen = unseen_variation(space.mesh(), unknown.centre(), rule);
    unseen.total = unseen.thin;
    unseen.blurred = 0;
    visit(unknown.centre(), unseen);
  }
  // Along a layer conductances add, and across it resistances.
  for (const Coefficient& material : materials) {
    visit(material, unseen_variation(space.mesh(), material, rule));
    visit(material, unseen_variation(space.mesh(), Coefficient::constant(1) / material, rule));
  }
}

/// Where a mesh should be cut.
struct Cuts {
  std::vector<bool> cells;
  std::vector<LevelSet> interfaces;
};

Cuts cuts_for(const Mesh& mesh, std::span<const Coefficient> fields) {
  // Below this sharpness, a few bisections resolve a peak.
  constexpr double sharp_peak = 30;
  Cuts cuts{std::vector<bool>(mesh.cell_count())};
  std::set<std::string> known;
  const auto add = [&](const std::vector<Expression>& levels) {
    for (const Expression& level : levels) {
      if (known.insert(level.key()).second) cuts.interfaces.emplace_back(level);
    }
  };
  const Patch whole = Patch::of(mesh.reference(), Patch::whole_cell);
  for (const Coefficient& field : fields) {
    if (field.constant_by_region || !field.bounds) continue;
    PatchProbe probe(mesh, field);
    bool has_jumps = false;
    bool has_peaks = false;
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      probe.select(cell);
      const Enclosure found = probe.enclose(whole);
      const bool is_sharp = std::ranges::any_of(found.features, [](const Feature& feature) {
        return feature.kind == Feature::Kind::peak && feature.sharpness > sharp_peak;
      });
      has_jumps = has_jumps || !found.is_continuous;
      has_peaks = has_peaks || is_sharp;
      if (is_sharp || !found.is_continuous) cuts.cells[cell] = true;
    }
    for (const Expression& expression : field.expressions) {
      if (has_jumps) add(expression.jump_levels());
      if (has_peaks) add(expression.peak_levels());
    }
  }
  return cuts;
}

}  // namespace

std::vector<Coefficient> Materials::bound_to(const Mesh& mesh) const {
  if (physics_ == nullptr) return {};
  std::vector<Coefficient> fields = physics_->materials(mesh);
  for (const Field& guess : guesses_) fields.push_back(bind(guess, mesh));
  // On a line, the flux jumps at a point source.
  for (const PlacedSource& source : physics_->point_sources()) {
    if (mesh.dim() > 1 || source.moves) continue;
    Field step;
    step.everywhere = Expression(fmt::format("x > {}", source.x[0]), source.origin);
    fields.push_back(bind(step, mesh));
  }
  return fields;
}

std::optional<FittedMesh> Materials::fit(Mesh& mesh) const {
  Cuts cuts = cuts_for(mesh, bound_to(mesh));
  if (cuts.interfaces.empty()) return std::nullopt;
  if (mesh.reference().is_simplex) return fit_to_interfaces(mesh, cuts.cells, cuts.interfaces);
  Mesh simplices = split_into_simplices(mesh);
  cuts = cuts_for(simplices, bound_to(simplices));
  std::optional<FittedMesh> fitted = fit_to_interfaces(simplices, cuts.cells, cuts.interfaces);
  if (fitted) mesh = std::move(simplices);
  return fitted;
}

void estimate_material_error(const ForwardModel& model, double tolerance, ErrorEstimate& estimate) {
  const double target = target_share(model, tolerance);
  for_each_material(model, [&](const Coefficient& /*material*/, const UnseenVariation& unseen) {
    estimate.include(unseen.total / target, unseen.by_cell, model.discretisation.grid.space);
  });
}

std::string require_resolved_materials(const ForwardModel& model, const Domain& domain, Log& log) {
  const double limit = margin * target_share(model, domain.tolerance());
  std::string warning;
  std::string blurred;
  for_each_material(model, [&](const Coefficient& material, const UnseenVariation& unseen) {
    const std::string place = format_point(unseen.worst, domain.dim());
    const char* other_way =
        domain.mesh_is_free()
            ? ""
            : " Or leave out mesh.size, mesh.cells and mesh.degree, to have the mesh fitted to it.";
    if (unseen.thin > limit || unseen.total > std::max(limit, margin * loosest_target)) {
      refuse(
          "{} has a feature near {} that is too thin for {}, so the readings would be wrong. Draw "
          "it as a region of the mesh, and give that region its own value.{}",
          material.origin, place, domain.mesh_is_free() ? "refinement to resolve" : "this mesh",
          other_way);
    }
    if (unseen.blurred > harmful_blur) blurred = material.origin;
    if (unseen.total <= limit) return;
    warning = fmt::format(
        "{} changes inside cells, as near {}, and the mesh misplaces {:.2g}% of it. Draw its parts "
        "as regions to do better.{}",
        material.origin, place, 100 * unseen.total, other_way);
  });
  if (!warning.empty()) log.warn(warning);
  return blurred;
}

}  // namespace eigenbayes::detail
