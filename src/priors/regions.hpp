#pragma once

#include "priors/covariance.hpp"

namespace eigenbayes::detail {

/// Independent values on the mesh's regions, or on equal boxes of its bounding box.
class RegionsCovariance final : public Covariance {
 public:
  /// `blocks` is empty for the mesh's own regions.
  explicit RegionsCovariance(std::vector<int> blocks, std::string origin = "prior.blocks")
      : blocks_(std::move(blocks)), origin_(std::move(origin)) {}

  static constexpr double most_blocks = 1e6;
  /// Refuses more blocks than that. One count for all axes gives their number only with `dim`.
  MeshNeeds needs(int dim) const override;
  double coordinates(int dim, double nodes, int modes) const override;
  std::unique_ptr<Prior> discretise(const Support& support, const PriorRequest& request,
                                    ErrorEstimate& error, Log& log) const override;

 private:
  std::vector<int> blocks_;
  std::string origin_;
};

/// The number of the block, x fastest, or of the region, by ascending tag, that holds a site.
class RegionIndex {
 public:
  RegionIndex(const DistributedMesh& mesh, const std::vector<int>& blocks);

  int count() const { return count_; }
  int operator()(const Site& site) const;

 private:
  const DistributedMesh& mesh_;
  std::vector<int> blocks_;
  std::vector<int> number_of_label_;
  int count_ = 1;
};

}  // namespace eigenbayes::detail
