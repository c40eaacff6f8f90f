#pragma once

#include "inference/chain_driver.hpp"
#include "inference/far_states.hpp"
#include "inference/recorder.hpp"

namespace eigenbayes::detail {

/// Answers for the quantities that chains recorded, and gives their last states as the draws of
/// those without snapshots. A reduction's draws are the stored ones.
class ChainPosterior final : public Posterior {
 public:
  ChainPosterior(ChainResults chains, FarStates far_states, const Recorder& recorder,
                 const ScalePriors& priors, double level, std::uint64_t seed, Comm world);

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override;
  Matrix draws(const Quantity& quantity, int count) const override;
  Vector mean(const Quantity& quantity) const override;
  const ChainResults* chains() const override { return &chains_; }

 private:
  bool has_snapshots(const Quantity& quantity) const;
  double effective_size_of_tail(double bulk_ess) const;
  std::vector<Estimate> summarise_columns(
      const std::vector<int>& columns, std::optional<double> level,
      const std::function<void(std::span<double>)>& transform = {}) const;
  std::vector<int> columns_of(const Quantity& quantity) const;
  Matrix stored_draws(const Quantity& quantity, int count) const;
  Marginals recorded(const Quantity& quantity, std::optional<double> level) const;
  Marginals from_draws(const Quantity& quantity, std::optional<double> level) const;
  Marginals from_fields(const Quantity& quantity, int first, std::optional<double> level) const;

  ChainResults chains_;
  FarStates far_states_;
  const Recorder& recorder_;
  std::uint64_t seed_;
  Comm world_;
};

}  // namespace eigenbayes::detail
