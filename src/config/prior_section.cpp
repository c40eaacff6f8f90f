#include <fmt/format.h>

#include <numbers>

#include "config/sections.hpp"
#include "config/shared_keys.hpp"
#include "core/text.hpp"
#include "priors/matern.hpp"
#include "priors/regions.hpp"
#include "priors/series.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int most_modes = 20000;

using CovariancePointer = std::shared_ptr<const Covariance>;

constexpr Bounds alphas{0, 50};

void read_alpha(Section& prior, SeriesOptions& series) {
  series.alpha_origin = prior.origin("alpha");
  series.infers_alpha = prior.is_table("alpha") || prior.says("alpha", "infer");
  if (!series.infers_alpha) series.alpha = prior.number_or("alpha", 1, alphas);
  if (!prior.is_table("alpha")) return;
  Section range = prior.child("alpha", {"lower", "upper"});
  constexpr const char* advice = R"(Give { lower = 1.5, upper = 4 }, or "infer".)";
  const double lower = range.require("lower", advice).number("lower", alphas).value();
  const double upper = range.require("upper", advice).number("upper", alphas).value();
  if (lower >= upper) range.reject("upper", "must be above `lower`.");
  series.alpha_prior = NumberPrior::uniform(lower, upper);
}

/// From { median, factor } or { lower, upper }. Either may be a list, for a length along each axis.
void read_length_priors(Section& table, MaternLengths& lengths) {
  const bool is_uniform = table.has("lower") || table.has("upper");
  const char* first = is_uniform ? "lower" : "median";
  const char* second = is_uniform ? "upper" : "factor";
  constexpr const char* advice =
      R"(Give a length median and factor (log-normal), or lower and upper (uniform), or "infer".)";
  constexpr Bounds factors{1, 100, true};
  table.require(first, advice).require(second, advice);
  const Vector firsts = table.numbers(first, prior_sizes);
  const Vector seconds = table.numbers(second, is_uniform ? prior_sizes : factors);
  table.finish("beside lower and upper");
  if (table.is_list(first) && table.is_list(second) && firsts.size() != seconds.size())
    table.reject(second, fmt::format("must be one number, or as many as `{}`.", first));
  lengths.is_list = table.is_list(first) || table.is_list(second);
  for (std::size_t k = 0; k < std::max(firsts.size(), seconds.size()); ++k) {
    const double a = firsts[k % firsts.size()];
    const double b = seconds[k % seconds.size()];
    if (is_uniform && a >= b) table.reject("upper", "must be above `lower`.");
    lengths.entries.push_back(
        {.is_unknown = true,
         .prior = is_uniform ? NumberPrior::uniform(a, b) : NumberPrior::log_normal(a, b)});
  }
}

MaternLengths read_lengths(Section& prior) {
  prior.require("length",
                R"(Give the correlation length, a list with one for each axis, or "infer".)");
  MaternLengths lengths{.is_list = prior.is_list("length"),
                        .origin = prior.origin("length"),
                        .angle_origin = prior.origin("angle")};
  const auto is_infer = [](const std::string& word) { return lowercase(word) == "infer"; };
  if (prior.is_table("length")) {
    Section table = prior.child("length", {"median", "factor", "lower", "upper"});
    read_length_priors(table, lengths);
  } else if (const auto words = prior.words("length"); std::ranges::any_of(words, is_infer)) {
    for (const std::string& word : words) {
      const Expression given =
          is_infer(word) ? Expression(1) : Expression(word, lengths.origin, {});
      if (!given.is_constant() || !Bounds::positive().contain(given({})))
        prior.reject("length", R"(must list positive numbers, or "infer".)");
      lengths.entries.push_back({given({}), is_infer(word)});
    }
  } else {
    for (const double value : prior.numbers("length", Bounds::positive()))
      lengths.entries.push_back({value});
  }
  if (!prior.has("angle")) return lengths;
  if (lengths.entries.size() == 1) {
    prior.reject("angle",
                 "turns nothing, since the field has one length. List one for each axis, as in "
                 "length = [0.5, 0.1].");
  }
  if (prior.says("angle", "infer"))
    prior.reject("angle", "cannot be inferred. Give it in radians.");
  lengths.angles = prior.numbers("angle");
  for (const double angle : lengths.angles) {
    if (std::abs(angle) <= 2 * std::numbers::pi) continue;
    prior.reject("angle", fmt::format("is in radians, and {0} is more than a whole turn. For "
                                      "degrees, write \"{0} * pi / 180\".",
                                      angle));
  }
  return lengths;
}

CovariancePointer read_series(Section& prior, PriorOptions& options, FixedNodes fixed) {
  SeriesOptions series;
  prior.require("alpha",
                "Give the smoothness: the coefficients' variances fall as eigenvalue^-alpha.");
  for (const char* key : {"length", "angle"}) {
    if (prior.has(key)) {
      prior.reject(key,
                   "does not apply to a series, which has no direction, and no length but that of "
                   "`shift`. Remove it, or give kind = \"matern\".");
    }
  }
  read_alpha(prior, series);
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
      prior.require("nu", "Give the smoothness, such as 1.5.").number("nu", {0, 1e6, true}).value();
  return std::make_shared<MaternCovariance>(nu, read_lengths(prior));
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

PriorOptions read_prior(Section& prior, const UnknownRole& role, FixedNodes fixed) {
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
