#include "problem/adaptive_mesh.hpp"

#include "core/error.hpp"
#include "linalg/ordering.hpp"

namespace eigenbayes::detail {
namespace {

// Some errors never end, such as that of boundary values that jump, so the work is limited.
constexpr int most_cycles = 40;

struct WorkLimit {
  double flops;  ///< of one factorisation
  double nodes;
};
/// About a minute for a factorisation that is done a few times.
constexpr WorkLimit few_factorisations{1e12, 3e5};
/// About 20 ms for one that is done at every step of a chain.
constexpr WorkLimit many_factorisations{3e8, 2e4};
/// A first mesh that is larger than that may still grow by these factors: one halving of its cells.
constexpr WorkLimit growth{30, 8};

/// The targets have margins, so in a solid a chain's mesh grows past that limit only for a miss by
/// this factor.
constexpr double harmful_excess = 30;
/// A series has no coordinate for each node, and its first mesh is coarser. That may grow to this.
constexpr double nodes_for_a_series = 1.1e4;

/// The solves of a run, which decide how good an ordering is worth finding.
double expected_solves(int modes, bool solves_every_step) {
  if (solves_every_step) return solves_of_a_chain;
  constexpr double whatever_the_modes = 100;
  constexpr double for_each_mode = 16;
  return whatever_the_modes + for_each_mode * modes;
}

}  // namespace

AdaptiveMesh::AdaptiveMesh(const Domain& domain, const Workload& work, const Allocation& allocation,
                           BoundaryOptions conditions, Materials materials, const Comm& world,
                           Log& log)
    : domain_(domain),
      work_(work),
      allocation_(allocation),
      conditions_(std::move(conditions)),
      materials_(std::move(materials)),
      grid_(world, allocation.ranks_per_solve),
      log_(log),
      first_plan_(work.mesh) {
  Candidate first{
      domain.mesh_is_free() ? domain.build(work.mesh) : domain.build_part(work.mesh, grid_),
      work.mesh};
  std::optional<Candidate> cut = postpones_cuts() ? std::nullopt : affordably_cut(first.mesh);
  discretise(cut ? std::move(*cut) : std::move(first));
  if (!cut) first_plan_ = work_.mesh;
}

// Cuts in 3D make many cells, which a sampler would pay for at every step.
bool AdaptiveMesh::postpones_cuts() const {
  return domain_.dim() == 3 && domain_.goal().solves_every_step;
}

std::optional<Candidate> AdaptiveMesh::affordably_cut(const Mesh& mesh) const {
  if (!domain_.mesh_is_free()) return std::nullopt;
  Candidate cut = fitted({mesh, work_.mesh});
  if (!grid_.world.any(cut.uncut.has_value()) || !is_affordable(cut.plan)) return std::nullopt;
  return cut;
}

Candidate AdaptiveMesh::fitted(Candidate candidate) const {
  if (!domain_.mesh_is_free()) return candidate;
  grid_.world.on_root([&] {
    std::optional<FittedMesh> cut = materials_.fit(candidate.mesh);
    if (!cut) return;
    candidate.uncut = {std::exchange(candidate.mesh, std::move(cut->mesh)),
                       std::move(cut->parents)};
    candidate.plan.shape = candidate.mesh.shape;
    candidate.plan.cells = candidate.mesh.cell_count();
  });
  grid_.world.broadcast(candidate.plan);
  return candidate;
}

void AdaptiveMesh::discretise(Candidate candidate) {
  const MeshPlan& plan = candidate.plan;
  present_.reset();
  Mesh whole;
  if (domain_.mesh_is_free())
    whole = std::exchange(candidate.mesh, distribute(grid_, candidate.mesh));
  present_ = std::make_shared<Discretisation>(
      grid_, std::move(candidate.mesh), plan.degree, conditions_, allocation_.solver,
      expected_solves(work_.modes, domain_.goal().solves_every_step));
  present_->whole = std::move(whole);
  present_->uncut = std::move(candidate.uncut);
  work_.mesh = plan;
  work_.mesh.shape = present_->mesh.local().shape;
  work_.mesh.cells = static_cast<double>(present_->mesh.total_cells());
  if (domain_.mesh_is_free()) work_.whole_cells = work_.mesh.cells;
  log_.say(fmt::format("mesh: {} cells of degree {}, {} unknowns", present_->mesh.total_cells(),
                       plan.degree, present_->level.family().unknowns()));
}

void AdaptiveMesh::place_sensors(const Measurements& sensors) {
  sensors_ = &sensors;
  present_->sensors = locate_sensors(sensors, present_->mesh, domain_.reach(), log_);
}

void AdaptiveMesh::rediscretise(Candidate candidate) {
  discretise(std::move(candidate));
  const Located& found = present_->sensors =
      Locator(present_->mesh).locate(sensors_->points, {.distance = 2 * domain_.reach()});
  if (!found.outside.empty())
    fail("refining the mesh lost the reading of {}", sensors_->place(found.outside[0]));
  save_later();
}

bool AdaptiveMesh::is_affordable(const MeshPlan& plan) const {
  const WorkLimit limit =
      domain_.goal().solves_every_step ? many_factorisations : few_factorisations;
  Workload larger = work_;
  larger.mesh = plan;
  if (domain_.mesh_is_free()) larger.whole_cells = plan.cells;
  return predicted_peak_bytes(larger, grid_.world.size(), allocation_.ranks_per_solve,
                              allocation_.solver) <= allocation_.available_bytes &&
         factorisation_flops(plan) <=
             std::max(limit.flops, growth.flops * factorisation_flops(first_plan_)) &&
         plan.nodes() <= std::max(limit.nodes, growth.nodes * first_plan_.nodes());
}

bool AdaptiveMesh::pays(const MeshPlan& plan, double excess) const {
  return !domain_.goal().solves_every_step || domain_.dim() < 3 || excess > harmful_excess ||
         factorisation_flops(plan) <= many_factorisations.flops ||
         (domain_.goal().needs.is_spectral && plan.nodes() <= nodes_for_a_series);
}

std::optional<Candidate> AdaptiveMesh::improved(const ErrorEstimate& error) const {
  std::optional<Candidate> next = improve(domain_, *present_, work_.mesh, error);
  return next ? fitted(std::move(*next)) : next;
}

void AdaptiveMesh::adapt(const std::function<ErrorEstimate()>& assess,
                         const std::function<void()>& release) {
  while (true) {
    log_.stopping_point();
    ErrorEstimate error = assess();
    const double excess = grid_.world.max(error.excess);
    if (excess <= 1 || state_.finished || state_.cycle >= most_cycles) break;
    const Log::Stage stage(log_, "mesh");
    std::optional<Candidate> next;
    if (state_.cycle == 0 && postpones_cuts()) next = affordably_cut(present_->whole);
    if (!next) next = improved(error);
    if (next && !pays(next->plan, excess)) {
      // A step grows with the excess, so the least excess asks for the smallest one.
      error.excess = 1;
      next = improved(error);
    }
    if (!next || !is_affordable(next->plan) || !pays(next->plan, excess)) break;
    release();
    ++state_.cycle;
    rediscretise(std::move(*next));
  }
  if (!std::exchange(state_.finished, true)) save_later();
}

// The mesh is written only if something that depends on it is.
void AdaptiveMesh::save_later() {
  if (checkpoint_ == nullptr) return;
  state_.degree = present_->level.space.degree();
  checkpoint_->set_prerequisite(
      [saved = checkpoint_, state = state_, weak = std::weak_ptr(present_)] {
        const auto on = weak.lock();
        if (!on) return;
        on->grid.ensemble.on_root(
            [&] { write_mesh(*saved / "mesh.h5", on->mesh.local(), state, on->grid.space); });
      });
}

void AdaptiveMesh::continue_from(Checkpoint& checkpoint, bool resuming) {
  checkpoint_ = &checkpoint;
  if (checkpoint.has("mesh.")) {
    Mesh mesh = present_->mesh.local().empty_copy();
    const Comm readers = domain_.mesh_is_free() ? Comm() : grid_.space;
    std::uint64_t key = 0;
    grid_.world.together([&] {
      if (domain_.mesh_is_free() && !grid_.world.is_root()) return;
      state_ = read_mesh(checkpoint / "mesh.h5", mesh, readers);
      key = mesh_fingerprint(mesh, readers);
    });
    grid_.world.broadcast(state_);
    grid_.world.broadcast(key);
    state_.finished = state_.finished && resuming;
    if (key != present_->support().mesh_key || state_.degree != present_->level.space.degree())
      rediscretise({std::move(mesh), {.degree = state_.degree}});
  }
  save_later();
}

}  // namespace eigenbayes::detail
