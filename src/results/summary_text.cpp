#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/memory.hpp"
#include "results/summary.hpp"

namespace eigenbayes::detail {
namespace {

/// Enough digits to show the standard deviation's second.
std::string to_precision(double value, double sd) {
  const double digits = std::ceil(std::log10(std::abs(value) / sd)) + 2;
  return fmt::format("{:.{}g}", value,
                     std::isfinite(digits) ? std::clamp(static_cast<int>(digits), 2, 12) : 6);
}

std::string describe(const Estimate& estimate, double level, const std::string& unit = "") {
  const Tail& tail = estimate.tail;
  // A normal distribution's usual interval is four standard deviations wide.
  const double spread = tail.sd_reliable ? estimate.sd : (estimate.upper - estimate.lower) / 4;
  const auto shown = [&](double value) { return to_precision(value, spread); };
  const std::string interval =
      fmt::format("{:g}% interval [{}, {}]{}", 100 * level, shown(estimate.lower),
                  shown(estimate.upper), estimate.truth ? ", truth " + shown(*estimate.truth) : "");
  if (tail.sd_reliable)
    return fmt::format("{} ± {:.2g}{}, {}", shown(estimate.mean), estimate.sd, unit, interval);
  return fmt::format("median {}{}, {}; heavy tail: mean {}{}, sd {:.2g} (unreliable)",
                     shown(estimate.median), unit, interval, shown(estimate.mean),
                     tail.mean_reliable ? "" : " (unreliable)", estimate.sd);
}

/// With its space, if the case has one of this kind.
std::string unit_of(const ProblemReport& problem, const char* kind) {
  return problem.units.contains(kind) ? ' ' + problem.units.at(kind) : "";
}

std::string describe_probability(double probability, std::optional<double> error) {
  constexpr double errors_past_all_draws = 3;  // the rule of three
  const double least = errors_past_all_draws * error.value_or(0);
  if (probability == 0 && error) return fmt::format("under {:.1g}", least);
  if (probability == 1 && error) return fmt::format("over 1 - {:.1g}", least);
  const std::string value = probability > 0.999 && probability < 1
                                ? fmt::format("1 - {:.2g}", 1 - probability)
                                : fmt::format("{:.3g}", probability);
  return error ? fmt::format("{} ± {:.1g}", value, *error) : value;
}

/// Where an extreme lies, and how likely the limit is to be passed. It is empty if neither applies.
std::string describe_answer(const Estimate& estimate, const FunctionalOptions& asked,
                            const ProblemReport& problem) {
  std::vector<std::string> parts;
  if (!estimate.place.empty()) {
    parts.push_back(asked.is_on_body()
                        ? fmt::format("likeliest at ({:.3g}){}", fmt::join(estimate.place, ", "),
                                      unit_of(problem, "length"))
                        : fmt::format("likeliest at t = {:.4g}{}", estimate.place[0],
                                      unit_of(problem, "time")));
  }
  if (estimate.probability && asked.limit) {
    parts.push_back(
        fmt::format("{} {:g}{} with probability {}", asked.asks_below ? "below" : "above",
                    *asked.limit, asked.in_value_units ? unit_of(problem, "value") : "",
                    describe_probability(*estimate.probability, estimate.probability_mcse)));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string describe_modes(std::span<const double> weights) {
  constexpr std::size_t most_shown = 8;
  return fmt::format("{}, of weight {:.2g}{}", weights.size(),
                     fmt::join(weights.first(std::min(weights.size(), most_shown)), ", "),
                     weights.size() > most_shown ? ", ..." : "");
}

}  // namespace

std::string describe(const Summary& summary) {
  const ProblemReport& problem = summary.problem;
  const PosteriorReport& posterior = summary.posterior;
  std::string text;
  const auto line = [&](std::string_view label, const std::string& content) {
    text += fmt::format("\n  {:<14} {}", label, content);
  };
  if (problem.unknowns && problem.cells && problem.degree) {
    line("mesh", fmt::format("{} cells of degree {}, {} unknowns", *problem.cells, *problem.degree,
                             *problem.unknowns));
  }
  if (!problem.eigenvalues.empty()) {
    line("basis", fmt::format("{} modes, eigenvalues {:.6g} to {:.6g}, relative error {:.1g}",
                              problem.eigenvalues.size(), problem.eigenvalues.front(),
                              problem.eigenvalues.back(), problem.eigenvalue_error.value_or(NAN)));
  }
  if (const auto& chains = posterior.sampler) {
    line("sampler",
         fmt::format(
             "{}, {} chain{} of {} steps, acceptance {:.2f}{}", chains->method, chains->chains,
             chains->chains == 1 ? "" : "s", chains->steps, chains->acceptance,
             chains->divergences > 0 ? fmt::format(", {} divergent", chains->divergences) : ""));
    line(chains->converged ? "converged" : "NOT CONVERGED",
         fmt::format("R-hat at most {:.3f}, ESS at least {:.0f}", chains->rhat_max,
                     chains->ess_min));
  }
  if (posterior.laplace && !posterior.laplace->converged)
    line("NOT CONVERGED", "Laplace's approximation; see the warnings");
  if (!posterior.mode_weights.empty()) line("modes found", describe_modes(posterior.mode_weights));
  if (summary.misfit) {
    // An inferred sigma brings the misfit to 1 whatever the model is.
    const bool is_a_test = std::ranges::count(posterior.scales, "sigma", &Estimate::name) == 0;
    std::vector<std::string> parts{
        fmt::format("{} observations", problem.observations.value_or(0))};
    if (is_a_test)
      parts.push_back(fmt::format("misfit {:.3g} (up to about 1 is good)", *summary.misfit));
    if (const auto& found = summary.has_residual_pattern)
      parts.push_back(fmt::format("{} in the residuals", *found ? "A PATTERN" : "no pattern"));
    if (posterior.log_evidence)
      parts.push_back(fmt::format("log evidence {:.2f}", *posterior.log_evidence));
    line("fit", fmt::to_string(fmt::join(parts, ", ")));
  }
  for (const Estimate& estimate : posterior.scales)
    line(estimate.name, describe(estimate, summary.level.value_or(NAN)));
  for (const Estimate& estimate : summary.numbers)
    line(estimate.name, describe(estimate, summary.level.value_or(NAN)));
  for (const std::string& sentence : posterior.ambiguities) line("left open", sentence);
  for (std::size_t k = 0; k < summary.functionals.size(); ++k) {
    const Estimate& estimate = summary.functionals[k];
    const FunctionalOptions asked =
        k < summary.questions.size() ? summary.questions[k] : FunctionalOptions();
    line(estimate.name, describe(estimate, summary.level.value_or(NAN),
                                 asked.in_value_units ? unit_of(problem, "value") : ""));
    if (const std::string answer = describe_answer(estimate, asked, problem); !answer.empty())
      line("", answer);
  }
  if (const auto& error = summary.error) {
    line("error", fmt::format("{:.4g} in L2, {:.1f}% of the truth", error->l2,
                              100 * error->l2 / error->truth_norm));
  }
  if (const auto& placed = summary.placement) {
    line("sensors", fmt::format("{} of {} candidates, beside {} that exist", placed->sensors,
                                placed->candidates, placed->existing));
    line(placed->goal, fmt::format("sd {:.3g}, down from {:.3g}", placed->sd, placed->sd_before));
  }
  line("cost", fmt::format("{} on {} rank{}, at most {} each", format_duration(summary.seconds),
                           summary.ranks, summary.ranks == 1 ? "" : "s",
                           format_bytes(1e6 * summary.peak_memory_mb)));
  for (const std::string& warning : summary.warnings) text += "\nwarning: " + warning;
  return text;
}

}  // namespace eigenbayes::detail
