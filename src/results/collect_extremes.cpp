#include "results/collect_extremes.hpp"

#include <fmt/format.h>

#include <numeric>

#include "inference/diagnostics.hpp"
#include "results/collect_estimates.hpp"

namespace eigenbayes::detail {
namespace {

/// Of chains, this many draws give the probability, and of any method this many are kept.
constexpr int chain_draws = 100'000;
constexpr std::size_t kept_draws = 4000;
/// The likeliest place is found among so many draws, as the middle of their densest fifth.
constexpr int compared_places = 1000;
constexpr int parts_of_the_places = 5;
/// A shift of this many standard deviations takes a 95% interval's coverage to 93%.
constexpr double notable_shift = 0.4;
/// A correction below this share of the noise is rounding.
constexpr double rounding = 1e-7;
/// A correction leaves perhaps a quarter of itself, which matters past this many sds.
constexpr double notable_correction = 2;

/// It is one of the drawn places, and so lies in the body and where the weight is positive.
Point likeliest_place(const Matrix& draws) {
  std::vector<Point> places;
  const int stride = std::max(draws.rows() / compared_places, 1);
  for (int k = 0; k < draws.rows(); k += stride) {
    if (std::isfinite(draws(k, 0)))
      std::ranges::copy(draws.row(k).subspan(1), places.emplace_back().begin());
  }
  if (places.empty()) return {NAN, NAN, NAN};
  const std::ptrdiff_t few = std::ssize(places) / parts_of_the_places;
  const auto from = [](const Point& x) {
    return [x](const Point& y) { return inner(y - x, y - x); };
  };
  std::vector<Point> nearest = places;
  const auto reach_of = [&](const Point& x) {
    std::ranges::nth_element(nearest, nearest.begin() + few, {}, from(x));
    return from(x)(nearest[few]);
  };
  Vector reaches(places.size());
  std::ranges::transform(places, reaches.begin(), reach_of);
  reach_of(places[std::ranges::min_element(reaches) - reaches.begin()]);
  Point sum{};
  for (const Point& x : std::span(nearest).first(few + 1)) sum = sum + x;
  return std::ranges::min(places, {}, from((1.0 / static_cast<double>(few + 1)) * sum));
}

/// For one draw of z, which stands for all.
double correction_at(const Point& place, const ExtremeOutput& extreme,
                     const InverseProblem& problem, const Posterior& posterior) {
  if (!extreme.mesh_correction || std::isnan(place[0])) return 0;
  const int dimension = problem.coordinates.value().dimension();
  const Matrix z = posterior.draws(
      Quantity::whole(std::make_shared<LeadingCoordinates>(dimension, Vector(dimension, 1.0))), 1);
  const double correction = extreme.mesh_correction(place, z.row(0));
  // On a fixed boundary both meshes have the same value, but for rounding.
  return std::abs(correction) > rounding * std::ranges::max(problem.data->sigma) ? correction : 0;
}

void warn_of_roughness(const Estimate& estimate, const Point& place, const ExtremeOutput& extreme,
                       const InverseProblem& problem, const Summary& summary, Log& log) {
  if (!extreme.unresolved_rise || std::isnan(place[0])) return;
  const FunctionalOptions& asked = problem.outputs.functionals.options[extreme.entry];
  double rise = extreme.unresolved_rise(place);
  const auto scale = std::ranges::find(summary.posterior.scales, "scale", &Estimate::name);
  if (asked.position == 0 && scale != summary.posterior.scales.end())
    rise *= scale->median / problem.unknowns[0].prior->properties().scale;
  const double shift = std::abs(
      apply_link(extreme.link, invert_link(extreme.link, estimate.median) + asked.sign() * rise) -
      estimate.median);
  if (!(shift > notable_shift * estimate.sd)) return;
  log.warn(
      fmt::format("The prior is so rough that \"{}\" depends on the resolution. With all the "
                  "detail between the {} it may lie some {:.2g} {}, which is {:.1f} of its sd. Use "
                  "a smoother prior, or ask for an average over a small {}.",
                  estimate.name, asked.is_on_body() ? "mesh's nodes" : "knots", shift,
                  asked.take == Taken::max ? "higher" : "lower", shift / estimate.sd,
                  asked.is_on_body() ? "patch" : "span of time"));
}

}  // namespace

void add_extremes(const InverseProblem& problem, const Posterior& posterior,
                  const InferenceOptions& options, Log& log, Results& results) {
  const Functionals& functionals = problem.outputs.functionals;
  for (const ExtremeOutput& extreme : problem.outputs.extremes) {
    const Functionals::Entry& entry = functionals.entries[extreme.entry];
    const Quantity& quantity = functionals.quantities[entry.quantity];
    const bool has_chains = posterior.chains() != nullptr;
    const Matrix draws = posterior.draws(
        quantity, has_chains ? chain_draws : std::max(extreme.draws, options.draws));
    Vector values = draws.column(0);
    Estimate& estimate = results.summary.functionals[extreme.entry];
    estimate = has_chains ? posterior.marginals(quantity, options.level).estimate(0, "")
                          : summarise_finite(values, options.level);
    estimate.name = entry.name;
    estimate.truth = entry.truth;
    // Draws that share a pool of P are correlated by at most 1 / P.
    const double shared = extreme.pool > 0 ? 1.0 / extreme.pool : 0;
    const double error =
        shared + 1 / (has_chains ? estimate.diagnostics.value().ess : draws.rows());
    estimate.mcse = std::hypot(estimate.mcse.value_or(estimate.sd / std::sqrt(draws.rows())),
                               estimate.sd * std::sqrt(shared));
    if (problem.outputs.is_brief) continue;

    const Point place = likeliest_place(draws);
    estimate.place.assign(place.begin(), place.begin() + draws.cols() - 1);
    const double correction = correction_at(place, extreme, problem, posterior);
    for (double* value : {&estimate.mean, &estimate.lower, &estimate.upper, &estimate.median})
      *value += correction;
    for (double& value : values) value += correction;
    if (estimate.truth) *estimate.truth += correction;  // It was solved for on the same mesh.
    if (std::abs(correction) > notable_correction * estimate.sd) {
      log.warn(
          fmt::format("The mesh suits the sensors, but is coarse at \"{}\". Elements of one more "
                      "degree moved it by {:.2g}, or {:.0f} sd, which is included. Give a smaller "
                      "mesh.size to be sure of the rest.",
                      entry.name, correction, std::abs(correction) / estimate.sd));
    }
    warn_of_roughness(estimate, place, extreme, problem, results.summary, log);
    if (const FunctionalOptions& asked = functionals.options[extreme.entry]; asked.limit)
      set_probability(estimate, asked, share_above(values, asked.strict_limit()), 1 / error);

    Vector kept(std::min(values.size(), kept_draws));
    for (std::size_t k = 0; k < kept.size(); ++k) kept[k] = values[k * values.size() / kept.size()];
    results.arrays.push_back({fmt::format("functionals/{}/draws", entry.name), std::move(kept)});
  }
}

void add_probability_maps(const Outputs& outputs, const Posterior& posterior, const Space& space,
                          MeshFields& fields) {
  for (const ExtremeOutput& extreme : outputs.extremes) {
    if (!extreme.map) continue;
    const FunctionalOptions& asked = outputs.functionals.options[extreme.entry];
    Vector found = posterior.marginals(*extreme.map, std::nullopt).above;
    for (double& value : found) value = asked.asks_below ? 1 - value : value;
    // Every rank has all of a state, and its own part of a field.
    if (extreme.map->entries.comm.size() < space.comm().size())
      found = node_entries(space).select(found);
    fields.add(space, "probability_" + asked.name, found);
  }
}

}  // namespace eigenbayes::detail
