#include "results/write.hpp"

#include "core/files.hpp"
#include "inference/chain_set.hpp"
#include "io/arviz.hpp"
#include "problem/case.hpp"

namespace eigenbayes::detail {
namespace {

/// Collective.
void write_arrays(const std::filesystem::path& file, const Results& results, const Comm& world) {
  std::optional<Hdf5Writer> out;
  world.on_root([&] {
    out.emplace(file);
    for (const auto& [name, values, extents] : results.arrays) out->write(name, values, extents);
    for (const auto& [name, text] : results.texts) out->write(name, text);
    for (const auto& [name, indices] : results.indices) out->write(name, indices);
    for (const auto& [name, labels] : results.labels) out->write_labels(name, labels);
  });
  if (const std::optional<CyclicMatrix>& covariance = results.spread_covariance) {
    const std::string name = "coefficient_covariance";
    if (out) out->create(name, ValueType::real, {covariance->rows(), covariance->cols()});
    covariance->for_each_panel([&](int first, ConstView rows) {
      if (out) out->fill(name, {first, 0}, rows);
    });
  }
  world.on_root([&] { out->commit(); });
}

void write_chains(const std::filesystem::path& file, const Results::Chains& chains) {
  std::vector<ArvizVariable> variables{
      {"sample_stats/potential", "", {potential_statistic, potential_statistic + 1}},
      {"sample_stats/lp", "", {log_density_statistic, log_density_statistic + 1}},
      {"sample_stats/diverging", "", {divergent_statistic, divergent_statistic + 1}, true}};
  for (const Variable& variable : chains.variables) {
    variables.push_back({"posterior/" + variable.name,
                         variable.axis,
                         {variable.first, variable.first + variable.count}});
  }
  write_arviz(file, chains.draws, variables);
}

void write_folder(Summary& summary, const std::string& case_text, Context& context,
                  const std::function<void(const std::filesystem::path&)>& write_files) {
  context.store->publish([&](const std::filesystem::path& folder) {
    {
      const Log::Stage stage(context.log, "output");
      write_files(folder);
      context.world.on_root([&] {
        if (!case_text.empty()) write_file(folder / "case.toml", case_text);
      });
    }
    close_summary(summary, context.log, context.world);
    context.world.on_root([&] { write_summary(folder / summary_file, summary); });
  });
}

}  // namespace

Names planned_files(const Case& setup, Command command) {
  Names names{std::string(summary_file), "case.toml"};
  const auto add = [&](const char* name, bool is_written) {
    if (is_written) names.emplace_back(name);
  };
  add("study.csv", command == Command::study);
  add("result.h5", command != Command::study);
  add("fields.hdf", command != Command::study);
  const bool has_field = !setup.unknowns.fields.empty();
  add("probes.csv", command == Command::run && setup.output.probes && has_field);
  add("states.csv", command == Command::run && (!setup.output.times.empty() || !has_field));
  add("histories.csv", command == Command::run && !setup.unknowns.histories.empty());
  add("chains.nc", command == Command::run && setup.inference.method == MethodKind::chains);
  return names;
}

Names planned_files_without_a_case() {
  return {std::string(summary_file), "result.h5", "chains.nc"};
}

void write_results(Results& results, const std::string& case_text, Context& context) {
  write_folder(results.summary, case_text, context, [&](const std::filesystem::path& folder) {
    // A write fails on all the ranks that take part in it, or on none.
    context.world.together([&] {
      if (results.fields)
        write_vtkhdf(folder / "fields.hdf", results.fields->group, results.fields->grid);
    });
    write_arrays(folder / "result.h5", results, context.world);
    context.world.on_root([&] {
      if (!results.probes.empty()) write_table(folder / "probes.csv", results.probes);
      if (!results.states.empty()) write_table(folder / "states.csv", results.states);
      if (!results.histories.empty())
        write_table(folder / "histories.csv", results.histories, "name", results.history_names);
      if (results.chains) write_chains(folder / "chains.nc", *results.chains);
    });
  });
}

void write_study(StudyResults& results, const std::string& case_text, Context& context) {
  write_folder(results.summary, case_text, context, [&](const std::filesystem::path& folder) {
    context.world.on_root(
        [&] { write_table(folder / "study.csv", results.columns, results.key, results.values); });
  });
}

}  // namespace eigenbayes::detail
