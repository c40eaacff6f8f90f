#pragma once

#include "priors/prior.hpp"

namespace eigenbayes::detail {

/// One normal number, which is the same at every site.
class ConstantPrior final : public Prior {
 public:
  explicit ConstantPrior(double sd) {
    properties_ = {.coefficient_scales = {1}, .sd = sd, .scale = sd};
  }

  LatentValues at(const SiteList& list, Vector mean, Use /*use*/) const override {
    Matrix rows(static_cast<int>(list.sites.size()), 1);
    std::ranges::fill(rows.values(), properties_.sd);
    return {std::make_shared<DenseMap>(std::move(rows), std::move(mean))};
  }
};

}  // namespace eigenbayes::detail
