#include "inference/field_record.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

void FieldRecord::add(std::int64_t step, std::span<const double> field) {
  const std::int64_t stride = stride_for(step, snapshots.rows());
  // A sample stands for the steps since the last, so the dense early ones do not dominate.
  const double share = static_cast<double>(step) - weight;
  const double pull = share / static_cast<double>(step);
  for (std::size_t i = 0; i < mean.size(); ++i) {
    const double gap = field[i] - mean[i];
    mean[i] += pull * gap;
    squares[i] += share * gap * (field[i] - mean[i]);
  }
  if (stride > stride_for(static_cast<std::int64_t>(weight), snapshots.rows())) {
    for (int k = 0; 2 * k + 1 < snapshots.rows(); ++k)
      copy(snapshots.view().row_range(2 * k + 1, 1), snapshots.view().row_range(k, 1));
  }
  weight = static_cast<double>(step);
  if (step % stride != 0) return;
  std::copy_n(field.begin(), snapshots.cols(),
              snapshots.row(static_cast<int>(step / stride) - 1).begin());
}

FieldMoments pool_fields(const std::vector<const FieldRecord*>& mine, int size, int snapshot_size,
                         int draws, const Comm& ensemble) {
  const auto chains = static_cast<double>(ensemble.sum(std::int64_t{std::ssize(mine)}));
  FieldMoments pooled{Vector(size), Vector(size), {}};
  for (const FieldRecord* chain : mine) add_scaled(1 / chains, chain->mean, pooled.mean);
  ensemble.sum_in_place(pooled.mean);
  Vector kept;
  for (const FieldRecord* chain : mine) {
    for (int i = 0; i < size; ++i) {
      pooled.sd[i] +=
          (chain->squares[i] / chain->weight + std::pow(chain->mean[i] - pooled.mean[i], 2)) /
          chains;
    }
    const auto last = static_cast<std::int64_t>(chain->weight);
    const auto held = static_cast<int>(last / stride_for(last, chain->snapshots.rows()));
    const int wanted = std::min(held, static_cast<int>(std::ceil(draws / chains)));
    for (int k = 0; k < wanted; ++k) {
      const auto row = chain->snapshots.row(static_cast<int>(std::int64_t{k} * held / wanted));
      kept.insert(kept.end(), row.begin(), row.end());
    }
  }
  ensemble.sum_in_place(pooled.sd);
  for (double& value : pooled.sd) value = std::sqrt(value);
  kept = ensemble.gather<double>(kept);
  const int rows =
      snapshot_size == 0 ? 0 : std::min(draws, static_cast<int>(kept.size() / snapshot_size));
  pooled.snapshots = Matrix(ConstView{kept.data(), rows, snapshot_size, snapshot_size});
  return pooled;
}

}  // namespace eigenbayes::detail
