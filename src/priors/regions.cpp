#include "priors/regions.hpp"

#include "core/error.hpp"
#include "priors/latent_field.hpp"

namespace eigenbayes::detail {
namespace {

/// Each value is an answer in its own right, so more are watched than of a series.
constexpr int monitored_regions = 100;

class RegionsPrior final : public Prior {
 public:
  RegionsPrior(RegionIndex index, double sd)
      : index_(std::move(index)), root_(Vector(index_.count(), sd)) {
    properties_ = {.coefficient_scales = Vector(index_.count(), sd),
                   .shown = std::min(index_.count(), most_shown),
                   .monitored = std::min(index_.count(), monitored_regions),
                   .sd = sd,
                   .scale = sd,
                   .is_continuous = false};
  }

  LatentValues at(const SiteList& list, Vector mean, Use use) const override {
    SparseRows rows;
    for (const Site& site : list.sites) {
      rows.add(index_(site), 1);
      rows.end_row();
    }
    return {latent_field(root_, std::move(rows), std::move(mean), use)};
  }

  std::optional<int> piece_at(const Site& site) const override { return index_(site); }

 private:
  RegionIndex index_;
  DiagonalRoot root_;
};

}  // namespace

MeshNeeds RegionsCovariance::needs(int dim) const {
  const double count = coordinates(dim, 0, 0);
  if (count > most_blocks) {
    refuse("{} gives {:.0f} blocks in all, and the limit is {:.0f}. Ask for fewer along each axis.",
           origin_, count, most_blocks);
  }
  return {.is_piecewise = true, .blocks = blocks_};
}

double RegionsCovariance::coordinates(int dim, double /*nodes*/, int /*modes*/) const {
  double count = 1;
  for (const int along_axis : blocks_) count *= along_axis;
  return std::pow(count, blocks_.size() == 1 ? dim : 1);
}

std::unique_ptr<Prior> RegionsCovariance::discretise(const Support& support,
                                                     const PriorRequest& request,
                                                     ErrorEstimate& /*error*/, Log& log) const {
  const Log::Stage stage(log, "prior");
  return std::make_unique<RegionsPrior>(RegionIndex(support.level.mesh(), blocks_),
                                        request.sd.value_or(1));
}

RegionIndex::RegionIndex(const DistributedMesh& mesh, const std::vector<int>& blocks)
    : mesh_(mesh), blocks_(blocks) {
  if (blocks_.size() == 1) blocks_.resize(mesh.dim(), blocks[0]);
  for (const int along_axis : blocks_) count_ *= along_axis;
  if (!blocks_.empty()) return;
  const std::vector<std::vector<int>>& tags = mesh.local().regions.tags_of_label;
  count_ = static_cast<int>(tags.size());
  for (const std::vector<int>& mine : tags) {
    number_of_label_.push_back(static_cast<int>(
        std::count_if(tags.begin(), tags.end(), [&](const auto& other) { return other < mine; })));
  }
}

int RegionIndex::operator()(const Site& site) const {
  if (blocks_.empty()) return number_of_label_[mesh_.local().region[site.cell]];
  constexpr double rounding = 1e-9;  // so that a site on a side goes to the upper block
  const Box& box = mesh_.bounds();
  int number = 0;
  for (int k = mesh_.dim() - 1; k >= 0; --k) {
    const auto along =
        static_cast<int>((site.x[k] - box.lower[k]) / box.extent()[k] * blocks_[k] + rounding);
    number = number * blocks_[k] + std::clamp(along, 0, blocks_[k] - 1);
  }
  return number;
}

}  // namespace eigenbayes::detail
