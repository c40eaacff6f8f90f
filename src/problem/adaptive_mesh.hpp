#pragma once

#include "io/checkpoint.hpp"
#include "problem/adaptation.hpp"
#include "problem/materials.hpp"
#include "problem/measurements.hpp"
#include "problem/resources.hpp"
#include "problem/stored_mesh.hpp"

namespace eigenbayes::detail {

/// A discretisation that is improved until it is good enough, within the memory and the work that a
/// run may take. All members that are not accessors are collective.
class AdaptiveMesh {
 public:
  /// Builds the mesh that `work` plans. `domain` must outlive this object.
  AdaptiveMesh(const Domain& domain, const Workload& work, const Allocation& allocation,
               BoundaryOptions conditions, Materials materials, const Comm& world, Log& log);

  const std::shared_ptr<Discretisation>& present() const { return present_; }
  const Workload& workload() const { return work_; }

  /// Locates the sensors, now and after every refinement. They must outlive this object.
  void place_sensors(const Measurements& sensors);
  /// Saves to the checkpoint from now on, and moves to the discretisation that it holds, if any.
  /// `resuming` says that this is the same case, so that a finished adaptation stays finished.
  void continue_from(Checkpoint& checkpoint, bool resuming);
  /// Calls `assess` on better and better discretisations until one is good enough or no better
  /// one is allowed. `release` must drop whatever refers to the present one.
  void adapt(const std::function<ErrorEstimate()>& assess, const std::function<void()>& release);

 private:
  /// Cut along the materials' features, if there are any and the mesh is free.
  Candidate fitted(Candidate candidate) const;
  /// The same at the present degree. Nothing if there is no cut, or if they cost too much.
  std::optional<Candidate> affordably_cut(const Mesh& mesh) const;
  /// Whether the first mesh is cut only once it has missed its target.
  bool postpones_cuts() const;
  void discretise(Candidate candidate);
  void rediscretise(Candidate candidate);
  /// Whether it fits in memory and within the limits on work.
  bool is_affordable(const MeshPlan& plan) const;
  std::optional<Candidate> improved(const ErrorEstimate& error) const;
  /// False for a solid that would slow every step of a chain only to mend a harmless excess.
  bool pays(const MeshPlan& plan, double excess) const;
  void save_later();

  const Domain& domain_;
  Workload work_;
  Allocation allocation_;
  BoundaryOptions conditions_;
  Materials materials_;
  ProcessGrid grid_;
  Log& log_;
  const PointList* sensors_ = nullptr;
  Checkpoint* checkpoint_ = nullptr;
  AdaptationState state_;
  MeshPlan first_plan_;
  std::shared_ptr<Discretisation> present_;
};

}  // namespace eigenbayes::detail
