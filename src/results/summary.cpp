#include "results/summary.hpp"

#include <nlohmann/json.hpp>

#include "core/memory.hpp"
#include "core/version.hpp"
#include "io/hdf5_file.hpp"

namespace eigenbayes::detail {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
void put(Json& json, const char* key, const std::optional<T>& value) {
  if (value) json[key] = *value;
}

Json to_json(const Estimate& estimate) {
  Json json{{"mean", estimate.mean},
            {"sd", estimate.sd},
            {"lower", estimate.lower},
            {"upper", estimate.upper},
            {"median", estimate.median}};
  put(json, "truth", estimate.truth);
  put(json, "probability", estimate.probability);
  put(json, "probability_mcse", estimate.probability_mcse);
  if (!estimate.place.empty()) json["place"] = estimate.place;
  if (const auto& checks = estimate.diagnostics) {
    json.update({{"mcse", checks->mcse},
                 {"ess", checks->ess},
                 {"ess_tail", checks->ess_tail},
                 {"rhat", checks->rhat}});
  }
  put(json, "mcse", estimate.mcse);
  put(json, "pareto_k", estimate.tail.pareto_k);
  if (estimate.diagnostics || estimate.tail.pareto_k) {
    json.update({{"mean_reliable", estimate.tail.mean_reliable},
                 {"sd_reliable", estimate.tail.sd_reliable}});
  }
  return json;
}

Json to_json(const FunctionalOptions& asked) {
  Json json{{"of", asked.of}};
  if (asked.is_extreme()) json["take"] = asked.take == Taken::max ? "max" : "min";
  if (asked.is_average) json["average"] = true;
  put(json, "time", asked.time);
  put(json, asked.asks_below ? "below" : "above", asked.limit);
  json["in_value_units"] = asked.in_value_units;
  return json;
}

Json to_json(const SamplerReport& report) {
  return {{"method", report.method},
          {"reference", report.reference},
          {"converged", report.converged},
          {"chains", report.chains},
          {"warmup", report.warmup},
          {"steps", report.steps},
          {"thin", report.thin},
          {"step", report.step},
          {"acceptance", report.acceptance},
          {"ess_min", report.ess_min},
          {"ess_tail_min", report.ess_tail_min},
          {"rhat_max", report.rhat_max},
          {"solves", report.solves},
          {"failed_solves", report.failed_solves},
          {"divergences", report.divergences},
          {"retunings", report.retunings},
          {"discarded_steps", report.discarded_steps}};
}

Json quadrature_of(const PosteriorReport& report) {
  Json json{{"evaluations", report.evaluations}, {"nodes", report.nodes}};
  for (int i = 0; i < report.number_correlations.rows(); ++i) {
    for (int j = 0; j < report.number_correlations.cols(); ++j) {
      if (i != j)
        json["correlations"][report.numbers[i].name][report.numbers[j].name] =
            report.number_correlations(i, j);
    }
  }
  return json;
}

}  // namespace

void close_summary(Summary& summary, const Log& log, const Comm& world) {
  for (const char* name : Log::stage_names) {
    const auto found = log.stages().find(name);
    const Log::Cost mine = found == log.stages().end() ? Log::Cost{} : found->second;
    const Log::Cost most{world.max(mine.seconds), world.max(mine.peak_memory_mb)};
    if (most.seconds > 0) summary.stages[name] = most;
  }
  summary.ranks = world.size();
  summary.seconds = world.max(log.seconds());
  summary.peak_memory_mb = world.max(peak_memory_bytes()) / 1e6;
  summary.warnings = log.warnings();
}

std::string summary_json(const Summary& summary) {
  const ProblemReport& problem = summary.problem;
  const PosteriorReport& posterior = summary.posterior;
  Json json{{"version", version()},
            {"format_version", format_version},
            {"command", summary.command},
            {"warnings", summary.warnings}};
  if (!problem.model.empty()) json["model"] = problem.model;
  if (!posterior.method.empty()) json["method"] = posterior.method;
  for (const Estimate& estimate : summary.functionals)
    json["functionals"][estimate.name] = to_json(estimate);
  for (const Estimate& estimate : summary.numbers)
    json["numbers"][estimate.name] = to_json(estimate);
  if (posterior.evaluations > 0 && !posterior.numbers.empty())
    json["quadrature"] = quadrature_of(posterior);
  if (!posterior.ambiguities.empty()) json["ambiguities"] = posterior.ambiguities;
  if (posterior.sampler) json["sampler"] = to_json(*posterior.sampler);
  if (const auto& laplace = posterior.laplace) {
    json["laplace"] = {{"converged", laplace->converged},
                       {"rank", laplace->rank},
                       {"informed_directions", laplace->informed},
                       {"log_weight_sd", laplace->log_weight_sd},
                       {"effective_fraction", laplace->effective_fraction}};
  }
  if (!posterior.mode_weights.empty()) json["mode_weights"] = posterior.mode_weights;
  for (const Estimate& estimate : posterior.scales) json[estimate.name] = to_json(estimate);
  if (!problem.units.empty()) json["units"] = problem.units;
  put(json, "level", summary.level);
  if (const auto& error = summary.error) {
    json["error"] = {{"l2", error->l2},
                     {"relative", error->l2 / error->truth_norm},
                     {"truth_norm", error->truth_norm}};
  }
  if (const auto& placed = summary.placement) {
    json["placement"] = {{"goal", placed->goal},           {"sensors", placed->sensors},
                         {"existing", placed->existing},   {"candidates", placed->candidates},
                         {"sd_before", placed->sd_before}, {"sd", placed->sd}};
  }
  for (const FunctionalOptions& asked : summary.questions)
    (summary.placement ? json["placement"] : json["functionals"][asked.name])
        .update(to_json(asked));
  put(json, "log_evidence", posterior.log_evidence);
  put(json, "misfit", summary.misfit);
  put(json, "residual_pattern", summary.has_residual_pattern);
  put(json, "observations", problem.observations);
  put(json, "missing_observations", problem.missing_observations);
  put(json, "dimension", problem.dimension);
  put(json, "cells", problem.cells);
  put(json, "degree", problem.degree);
  put(json, "unknowns", problem.unknowns);
  if (!problem.eigenvalues.empty()) json["modes"] = problem.eigenvalues.size();
  put(json, "whole_series", problem.is_whole_series);
  put(json, "parameters", problem.parameters);
  put(json, "eigenvalue_error", problem.eigenvalue_error);
  put(json, "prediction_error", problem.prediction_error);
  put(json, "time_stepping_error", problem.time_stepping_error);
  put(json, "solves_per_mode", problem.solves_per_mode);
  put(json, "knots", problem.knots);
  json["ranks"] = summary.ranks;
  json["ranks_per_solve"] = problem.ranks_per_solve;
  for (const auto& [name, cost] : summary.stages) json["seconds"][name] = cost.seconds;
  json["seconds"]["total"] = summary.seconds;
  json["peak_memory_mb"] = summary.peak_memory_mb;
  for (const auto& [name, cost] : summary.stages)
    json["peak_memory_mb_after"][name] = cost.peak_memory_mb;
  if (!problem.eigenvalues.empty()) json["eigenvalues"] = problem.eigenvalues;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace eigenbayes::detail
