#include "results/study.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "inference/diagnostics.hpp"
#include "io/cells.hpp"
#include "results/replicates.hpp"

namespace eigenbayes::detail {
namespace {

/// Radii that differ by less than this share differ by rounding.
constexpr double rounding = 1e-12;

/// Appends one row to the columns of study.csv, and returns it in words.
std::string tabulate(const Study::Value& value, const Replicates& replicates, int row,
                     Columns& columns) {
  const auto put = [&](const std::string& name, double number) {
    auto column = find_column(columns, name);
    if (column == columns.end()) column = columns.insert(column, {name, {}});
    column->second.resize(row, NAN);
    column->second.push_back(number);
  };
  const auto over_replicates = [&](int column) {
    return summarise(replicates.rows.column(column), 0.5);
  };
  const double root = std::sqrt(replicates.done);
  const Estimate error = over_replicates(Replicates::error);
  const Estimate acceptance = over_replicates(Replicates::acceptance);
  put("replicates", replicates.done);
  put("error_mean", error.mean);
  put("error_sd", error.sd);
  const int end = replicates.rows.cols();
  put("relative_error",
      error.mean / (value.draws_truths ? over_replicates(end - Replicates::own_norm).mean
                                       : replicates.truth_norm));
  put("acceptance", acceptance.mean);
  std::vector<std::string> words;
  // Numbers alone have no error but their own.
  if (!std::isnan(error.mean)) words.push_back(fmt::format("error {:.4g}", error.mean));
  if (!std::isnan(acceptance.mean))
    words.push_back(fmt::format("acceptance {:.3f}", acceptance.mean));
  for (int k = 0; k < std::ssize(value.functionals); ++k) {
    const std::string& name = value.functionals[k];
    const Estimate coverage = over_replicates(Replicates::first_functional + 2 * k);
    const Estimate radius = over_replicates(Replicates::first_functional + 2 * k + 1);
    put(name + "_coverage", coverage.mean);
    put(name + "_radius", radius.mean);
    // With half a hit and half a miss added, so that a few replicates that all cover claim no
    // certainty.
    const double share = (coverage.mean * replicates.done + 0.5) / (replicates.done + 1);
    put(name + "_coverage_mcse", std::sqrt(share * (1 - share)) / root);
    put(name + "_radius_mcse", radius.sd < rounding * radius.mean ? 0 : radius.sd / root);
    words.push_back(
        fmt::format("{} radius {:.3g} coverage {:.3f}", name, radius.mean, coverage.mean));
  }
  if (value.draws_truths) {
    const Estimate coverage = over_replicates(end - Replicates::pointwise_coverage);
    put("pointwise_coverage", coverage.mean);
    put("pointwise_coverage_mcse", coverage.sd / root);
    if (!std::isnan(coverage.mean))
      words.push_back(fmt::format("pointwise coverage {:.3f}", coverage.mean));
  }
  put("error_mcse", error.sd / root);
  put("acceptance_mcse", acceptance.sd / root);
  put("converged", over_replicates(Replicates::converged).mean);
  put("observations", replicates.observations);
  return fmt::to_string(fmt::join(words, ", "));
}

/// Whether the stored mesh may pass from one value to the next. The basis and G always do, and
/// serve where their keys fit.
bool shares_mesh(const Study& study) {
  const std::optional<std::string> first = adaptation_key(*study.values[0].setup);
  return first && std::ranges::all_of(study.values, [&](const Study::Value& value) {
           return adaptation_key(*value.setup) == first;
         });
}

}  // namespace

StudyResults run_study(const Study& study, Context& context) {
  Log& log = context.log;
  StudyResults results{.key = study.key.empty() ? "case" : study.key};
  for (const Study::Value& value : study.values) results.values.push_back(value.text);
  std::unique_ptr<CaseBuilder> builder =
      make_builder(*study.values[0].setup, Command::study, context);
  results.summary = {.command = "study",
                     .problem = {.model = builder->plan().model},
                     .level = builder->inference().level};
  const auto identity = [&] {
    Identity all = builder->identity();
    all["--vary"] = fmt::format("{}={}", study.key, fmt::join(results.values, ","));
    return all;
  };
  const Session session(context, identity, builder->checkpoint_seconds());
  Checkpoint* checkpoint = context.checkpoint();
  const bool keeps_mesh = shares_mesh(study);

  std::vector<std::string> warnings;
  for (int k = 0; k < std::ssize(study.values); ++k) {
    const Study::Value& value = study.values[k];
    const std::string label =
        study.key.empty() ? "study" : fmt::format("{} = {}", study.key, value.text);
    const std::string file = fmt::format("study-{:04}.h5", k);
    Replicates replicates(study.replicates, static_cast<int>(value.functionals.size()),
                          value.draws_truths);
    if (checkpoint != nullptr) replicates.load(*checkpoint, file, context.world);
    if (replicates.done < study.replicates) {
      log.say(label);
      if (checkpoint != nullptr && !keeps_mesh) checkpoint->remove("mesh.");
      if (!builder) builder = make_builder(*value.setup, Command::study, context);
      Inversion inversion(*builder, context);
      replicates.complete(inversion, label, file, context);
    }
    builder.reset();
    log.clear_warnings();

    results.words +=
        fmt::format("\n  {}: {}", label, tabulate(value, replicates, k, results.columns));
    for (std::string_view text = replicates.warnings; !text.empty();) {
      const std::string_view line = take_line(text);
      warnings.emplace_back(line.substr(0, line.find('\n')));
    }
    if (const auto missed = std::ranges::count(replicates.rows.column(Replicates::converged), 0.0);
        missed > 0) {
      const bool has_chains = !std::isnan(replicates.rows(0, Replicates::acceptance));
      warnings.push_back(fmt::format("With {}, {}{} of {} replicates have not converged.", label,
                                     has_chains ? "the chains of " : "", missed, study.replicates));
      results.converged = results.converged && has_chains && value.has_fixed_steps;
    }
    for (std::string& warning : replicates.own_warnings.counted(label, study.replicates))
      warnings.push_back(std::move(warning));
  }

  for (auto& [name, values] : results.columns) values.resize(study.values.size(), NAN);
  for (const std::string& warning : warnings) log.warn(warning);
  close_summary(results.summary, log, context.world);
  return results;
}

}  // namespace eigenbayes::detail
