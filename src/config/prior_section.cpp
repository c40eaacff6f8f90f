#include <fmt/format.h>

#include "config/sections.hpp"
#include "priors/matern.hpp"
#include "priors/regions.hpp"
#include "priors/series.hpp"

namespace eigenbayes::detail {
namespace {

/// Beyond this, squares overflow.
constexpr Bounds prior_sizes{0, 1e100, true};

constexpr int most_modes = 20000;

using CovariancePointer = std::shared_ptr<const Covariance>;

CovariancePointer read_series(Section& prior, PriorOptions& options, FixedNodes fixed) {
  SeriesOptions series;
  prior.require("alpha",
                "Give the smoothness: the coefficients' variances fall as eigenvalue^-alpha.");
  series.alpha = prior.number_or("alpha", 1, {0, 50});
  if (!options.infer_scale) prior.exclude("sd", "scale");
  options.sd = prior.number("sd", prior_sizes);
  if (!options.sd && !options.infer_scale) series.scale = prior.number_or("scale", 1, prior_sizes);
  series.shift = prior.number("shift");
  series.shift_origin = prior.origin("shift");
  series.modes = prior.integer("modes", 1, most_modes);
  series.boundary = prior.choice_or("boundary", {"model", "dirichlet", "neumann"}, fixed);
  return std::make_shared<SeriesCovariance>(series);
}

/// For a prior whose only size is its sd.
void read_sd(Section& prior, PriorOptions& options) {
  if (prior.has("scale") && !options.infer_scale)
    prior.reject("scale", "applies to this prior only as \"infer\". Give sd instead.");
  if (prior.has("sd") || !options.infer_scale) options.sd = prior.number_or("sd", 1, prior_sizes);
}

CovariancePointer read_matern(Section& prior, PriorOptions& options, FixedNodes /*fixed*/) {
  read_sd(prior, options);
  const double nu =
      prior.require("nu", "Give the smoothness, such as 1.5.").number_or("nu", 1, {0, 1e6, true});
  const double length = prior.require("length", "Give the correlation length.")
                            .number_or("length", 1, Bounds::positive());
  return std::make_shared<MaternCovariance>(nu, length);
}

CovariancePointer read_regions(Section& prior, PriorOptions& options, FixedNodes /*fixed*/) {
  read_sd(prior, options);
  std::vector<int> blocks;
  for (const double count : prior.numbers("blocks", {1, RegionsCovariance::most_blocks}, true))
    blocks.push_back(static_cast<int>(count));
  return std::make_shared<RegionsCovariance>(blocks, prior.origin("blocks"));
}

struct PriorKind {
  std::string_view name;
  CovariancePointer (*read)(Section& prior, PriorOptions& options, FixedNodes fixed);
};
constexpr std::array prior_kinds{PriorKind{"series", read_series}, PriorKind{"matern", read_matern},
                                 PriorKind{"regions", read_regions}};

}  // namespace

PriorOptions read_prior(Section& prior, UnknownRole role, FixedNodes fixed) {
  Section::Keys names;
  for (const PriorKind& kind : prior_kinds) names.push_back(kind.name);
  const PriorKind& kind = prior_kinds.at(prior.choice_or("kind", names, 0));
  PriorOptions options;
  options.link = prior.choice_or("link", {"identity", "exp", "softplus"},
                                 role.sign == Sign::any ? Link::identity : Link::exp);
  options.mean = prior.field("mean");
  if (options.link == Link::identity && role.sign != Sign::any) {
    prior.require("mean",
                  "With link = \"identity\" the default of 0 is the unknown itself, which "
                  "this model needs positive. Give a typical value, or leave out the link.");
    options.mean->sign = role.sign;
  }
  options.infer_scale = prior.says("scale", "infer");
  options.covariance = kind.read(prior, options, fixed);
  prior.finish("to this kind of prior");
  return options;
}

}  // namespace eigenbayes::detail
