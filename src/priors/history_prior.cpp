#include "priors/history_prior.hpp"

#include "inference/history_values.hpp"

namespace eigenbayes::detail {

HistoryPrior::HistoryPrior(Vector knots, const MaternOptions& options)
    : options_(options),
      process_(std::make_shared<MaternProcess>(std::move(knots), options.nu, options.length,
                                               options.sd)) {
  properties_ = {
      .coefficient_scales = Vector(process_->size(), 1.0), .sd = options.sd, .scale = options.sd};
}

std::vector<int> HistoryPrior::knots_at(std::span<const double> times) const {
  const Vector& knots = process_->knots();
  std::vector<int> positions;
  positions.reserve(times.size());
  for (const double t : times)
    positions.push_back(static_cast<int>(std::ranges::lower_bound(knots, t) - knots.begin()));
  return positions;
}

LatentValues HistoryPrior::at(const SiteList& list, Vector mean, Use /*use*/) const {
  Vector times;
  for (const Site& site : list.sites) times.push_back(site.x[0]);
  return {
      std::make_shared<HistoryValues>(process_, 0, dimension(), knots_at(times), std::move(mean))};
}

}  // namespace eigenbayes::detail
