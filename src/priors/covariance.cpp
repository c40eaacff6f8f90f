#include "priors/covariance.hpp"

namespace eigenbayes::detail {

FieldSampler Covariance::sampler(const Prior& prior, const Level& /*finer*/,
                                 const SiteList& list) const {
  return [map = prior.at(list, Vector(list.sites.size()), Use::many).map](std::uint64_t seed,
                                                                          int number) {
    return (*map)(standard_draws(seed, Purpose::true_field, 1, map->dimension(), number).values());
  };
}

}  // namespace eigenbayes::detail
