#pragma once

#include "inference/matern_process.hpp"
#include "priors/matern_root.hpp"
#include "priors/prior.hpp"

namespace eigenbayes::detail {

/// A Matérn process in time at some knots. Its sites have a knot as their first coordinate.
class HistoryPrior final : public Prior {
 public:
  HistoryPrior(Vector knots, const MaternOptions& options);

  const MaternOptions& options() const { return options_; }
  const std::shared_ptr<const MaternProcess>& process() const { return process_; }
  /// The positions of these times among the knots.
  std::vector<int> knots_at(std::span<const double> times) const;

  LatentValues at(const SiteList& list, Vector mean, Use use) const override;

 private:
  MaternOptions options_;
  std::shared_ptr<const MaternProcess> process_;
};

}  // namespace eigenbayes::detail
