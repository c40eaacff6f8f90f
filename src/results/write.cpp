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

/// All but the summary. Collective.
void write_files(const std::filesystem::path& folder, const Results& results,
                 const CaseFiles& case_files, const Comm& world) {
  // A write fails on all the ranks that take part in it, or on none.
  world.together([&] {
    if (results.fields)
      write_vtkhdf(folder / "fields.hdf", results.fields->group, results.fields->grid);
  });
  if (!results.study) write_arrays(folder / "result.h5", results, world);
  world.on_root([&] {
    for (const auto& [name, sheet] : tables_of(results))
      write_table(folder / (name + ".csv"), sheet);
    if (results.chains) write_chains(folder / "chains.nc", *results.chains);
    for (const auto& [name, text] : case_files) write_file(folder / name, text);
  });
}

}  // namespace

Names planned_files(const Case& setup, Command command) {
  Names names{std::string(summary_file), "case.toml"};
  const auto add = [&](const char* name, bool is_written) {
    if (is_written) names.emplace_back(name);
  };
  add("study.csv", command == Command::study);
  add("sensors.csv", command == Command::place);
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

std::map<std::string, Sheet> tables_of(const Results& results) {
  std::map<std::string, Sheet> tables;
  if (!results.probes.empty()) tables["probes"] = Sheet(results.probes);
  if (!results.states.empty()) tables["states"] = Sheet(results.states);
  if (!results.histories.empty())
    tables["histories"] = Sheet(results.histories, "name", results.history_names);
  if (results.study) tables["study"] = *results.study;
  if (results.sensors) tables["sensors"] = *results.sensors;
  return tables;
}

void write_chains(const std::filesystem::path& file, const Results::Chains& chains) {
  std::vector<ArvizVariable> variables{
      {"sample_stats/potential", "", {potential_statistic, potential_statistic + 1}},
      {"sample_stats/lp", "", {log_density_statistic, log_density_statistic + 1}},
      {"sample_stats/diverging", "", {divergent_statistic, divergent_statistic + 1}, true}};
  if (chains.variables.at(0).first == 0) variables.clear();  // The draws are independent.
  for (const Variable& variable : chains.variables) {
    variables.push_back({"posterior/" + variable.name,
                         variable.axis,
                         {variable.first, variable.first + variable.count}});
  }
  write_arviz(file, chains.draws, variables);
}

void write_results(Results& results, const CaseFiles& case_files, Context& context) {
  context.store->publish([&](const std::filesystem::path& folder) {
    {
      const Log::Stage stage(context.log, "output");
      write_files(folder, results, case_files, context.world);
    }
    close_summary(results.summary, context.log, context.world);
    context.world.on_root(
        [&] { write_file(folder / summary_file, summary_json(results.summary)); });
  });
}

void save_results(const Results& results, const CaseFiles& case_files,
                  const std::filesystem::path& folder, Existing existing) {
  Names planned{std::string(summary_file)};
  if (!results.study) planned.emplace_back("result.h5");
  if (results.fields) planned.emplace_back("fields.hdf");
  if (results.chains) planned.emplace_back("chains.nc");
  for (const auto& [name, sheet] : tables_of(results)) planned.push_back(name + ".csv");
  for (const auto& [name, text] : case_files) planned.push_back(name);
  Log log;
  Store store({{folder, existing, {}, planned}}, Comm());
  store.open({{"the results", "saved without a checkpoint"}}, infinity, log, [] { return false; });
  store.publish([&](const std::filesystem::path& draft) {
    write_files(draft, results, case_files, Comm());
    write_file(draft / summary_file, summary_json(results.summary));
  });
}

}  // namespace eigenbayes::detail
