#include "linalg/rounded_factor.hpp"

#include <array>
#include <cmath>

namespace eigenbayes::detail {

std::optional<RoundedFactor> RoundedFactor::make(std::shared_ptr<const PanelStructure> structure,
                                                 const Pattern& pattern,
                                                 const std::vector<bool>& fixed, Vector entries) {
  const auto for_each_entry = [&](const auto& visit) {
    for (int i = 0; i < pattern.rows(); ++i) {
      for (std::int64_t k = pattern.row_start[i]; k < pattern.row_start[i + 1]; ++k)
        visit(i, pattern.columns[k], entries[k]);
    }
  };
  Vector scales(pattern.rows());
  for_each_entry([&](int i, int j, double entry) {
    if (i == j && !fixed[i]) scales[i] = 1 / std::sqrt(entry);
  });
  for_each_entry([&](int i, int j, double& entry) { entry *= scales[i] * scales[j]; });
  PanelFactor factor(std::move(structure));
  if (factor.factorise(entries) != 0) return std::nullopt;
  return RoundedFactor(std::move(factor), std::move(scales));
}

RoundedFactor::RoundedFactor(PanelFactor factor, Vector scales)
    : emptied_(std::move(factor)),
      scales_(std::move(scales)),
      values_(emptied_.sides_[0].begin(), emptied_.sides_[0].end()),
      block_(scales_.size() * batch_width) {
  emptied_.sides_[0] = AlignedVector();
}

void RoundedFactor::solve(ConstView loads, View solutions) {
  const auto for_each_entry = [&](const auto& visit) {
    for (std::size_t i = 0; i < scales_.size(); ++i) {
      for (int c = 0; c < batch_width; ++c) visit(i * batch_width + c, c, scales_[i]);
    }
  };
  // Each column is brought into the range of single precision.
  std::array<double, batch_width> sizes{};
  std::array<double, batch_width> inverses{};
  for_each_entry(
      [&](std::size_t k, int c, double scale) { sizes[c] += std::abs(scale * loads.data[k]); });
  for (int c = 0; c < batch_width; ++c) inverses[c] = sizes[c] > 0 ? 1 / sizes[c] : 0;
  for_each_entry([&](std::size_t k, int c, double scale) {
    block_[k] = static_cast<float>(inverses[c] * (scale * loads.data[k]));
  });
  kernels().solve_rounded(emptied_.view(0), values_.data(), block_.data());
  for_each_entry([&](std::size_t k, int c, double scale) {
    solutions.data[k] = sizes[c] * scale * block_[k];
  });
}

}  // namespace eigenbayes::detail
