#include <fmt/format.h>

#include "api/findings.hpp"
#include "api/tables.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "results/collect.hpp"
#include "results/collect_inputs.hpp"
#include "results/gather.hpp"
#include "results/queries.hpp"
#include "results/stored_maps.hpp"
#include "results/write.hpp"

namespace eigenbayes {
namespace {

using detail::Findings;
using detail::Inversion;
using detail::Log;
using detail::refuse;

/// The discretisation's error grows with the readings, and was meant to be a fiftieth of an sd.
constexpr double most_growth = 10;

Array to_array(const detail::Matrix& matrix) {
  return {{matrix.values().begin(), matrix.values().end()}, {matrix.rows(), matrix.cols()}};
}

Table to_table(const std::vector<detail::NamedValues>& maps) {
  Table table;
  for (const auto& [name, values] : maps) table.push_back({name, values});
  return table;
}

/// Runs `work` on the problem that was kept.
void ask(const Findings& findings, const std::function<void(Inversion&, Log&)>& work,
         const Hooks& hooks = {}) {
  if (!findings.kept)
    refuse("only the result of run() or basis() keeps its problem to answer that.");
  const detail::Guest guest;
  Inversion& inversion = *findings.kept->inversion;
  const detail::Comm& world = inversion.problem().grid.world;
  Log log;
  for (const std::string& warning : inversion.warnings()) log.warn(warning);
  log.set_stopping_point([&] {
    if (world.any(detail::StopSignal::received())) throw Interrupted("Stopped on request.");
  });
  detail::Guest::listening(hooks, false, world, log, [&] {
    detail::Guest::with_petsc({}, world, [&] { work(inversion, log); });
  });
}

/// An inversion has one posterior at a time, so this one may have to be found again.
const detail::Posterior& posterior_of(const Findings& findings, Inversion& inversion, Log& log) {
  if (findings.values.empty()) refuse("a basis has no posterior. Use run().");
  if (inversion.values() != findings.values)
    inversion.infer(findings.values, inversion.in_memory(log));
  return inversion.posterior();
}

detail::PointList points_for(const Inversion& inversion, Values coordinates) {
  return detail::listed_points(coordinates, inversion.problem().report.dimension.value());
}

/// The case's truth has nothing to do with other readings.
void forget_truth(detail::Results& results) {
  results.summary.error.reset();
  for (auto* estimates : {&results.summary.functionals, &results.summary.numbers}) {
    for (Estimate& estimate : *estimates) estimate.truth.reset();
  }
  const auto is_truth = [](const auto& named) {
    const auto& name = [&]() -> const std::string& {
      if constexpr (requires { named.name; }) {
        return named.name;
      } else {
        return named.first;
      }
    }();
    return name.ends_with("truth");
  };
  std::erase_if(results.arrays, is_truth);
  std::erase_if(results.states, is_truth);
  std::erase_if(results.histories, is_truth);
  if (!results.fields) return;
  std::erase_if(results.fields->grid.point_data, is_truth);
  std::erase_if(results.fields->grid.cell_data, is_truth);
}

const detail::Results& with_maps(Findings& findings) {
  if (!findings.lacks_maps) return findings.results;
  ask(findings, [&](Inversion& inversion, Log& log) {
    if (!findings.lacks_maps) return;
    add_maps(inversion.problem(), posterior_of(findings, inversion, log), inversion.options(), log,
             findings.results);
    gather_results(findings.results, inversion.problem().grid.world);
    forget_truth(findings.results);
    findings.lacks_maps = false;
  });
  return findings.results;
}

void require_values(Values values, const detail::KeptProblem& kept) {
  if (kept.first_values.empty()) refuse("a basis has no readings to update. Use run().");
  if (values.size() != kept.first_values.size()) {
    refuse("update() got {} values for {} readings. Give one for each, in the order of data/value.",
           values.size(), kept.first_values.size());
  }
  const auto gap = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (gap == values.end()) return;
  refuse(
      "update(): value {} is {}. It takes a number for each reading that was run. For other gaps, "
      "run the case with the new table.",
      gap - values.begin() + 1, *gap);
}

}  // namespace

std::string Result::summary() const { return summary_json(findings_->results.summary); }

bool Result::converged() const { return findings_->results.converged(); }

std::vector<std::string> Result::warnings() const { return findings_->results.summary.warnings; }

Estimate Result::estimate(const std::string& name) const {
  const detail::Summary& summary = findings_->results.summary;
  for (const auto* all : {&summary.functionals, &summary.numbers, &summary.posterior.scales}) {
    if (const auto found = std::ranges::find(*all, name, &Estimate::name); found != all->end())
      return *found;
  }
  refuse("the result has no functional or number \"{}\".", detail::excerpt(name));
}

Table Result::table(const std::string& name) const {
  return detail::to_table(std::move(tables_of(findings_->results)[name]));
}

std::map<std::string, Array> Result::arrays() const {
  const detail::Results& results = with_maps(*findings_);
  std::map<std::string, Array> all;
  for (const auto& [name, values, extents] : results.arrays)
    all[name] = {values, extents.empty() ? detail::Extents{std::ssize(values)} : extents};
  for (const auto& [name, indices] : results.indices)
    all[name] = {{indices.begin(), indices.end()}, {std::ssize(indices)}};
  return all;
}

std::map<std::string, std::vector<std::string>> Result::texts() const {
  const detail::Results& results = with_maps(*findings_);
  std::map<std::string, std::vector<std::string>> all = results.labels;
  for (const auto& [name, text] : results.texts) all[name] = {text};
  return all;
}

std::optional<Maps> Result::maps() const {
  const auto& fields = with_maps(*findings_).fields;
  if (!fields) return std::nullopt;
  const detail::VtkGrid& grid = fields->grid;
  const auto count = static_cast<int>(grid.points.size() / 3);
  return Maps{to_array(detail::Matrix(detail::ConstView{grid.points.data(), count, grid.dim, 3})),
              grid.cells,
              grid.corners,
              to_table(grid.point_data),
              to_table(grid.cell_data),
              findings_->results.summary.problem.degree.value()};
}

std::map<std::string, Array> Result::chains() const {
  std::map<std::string, Array> all;
  if (!findings_->results.chains) return all;
  const auto& [kept, variables] = *findings_->results.chains;
  for (const detail::Variable& variable : variables) {
    Array& draws = all[variable.name] =
        to_array(transposed(kept.collect({variable.first, variable.first + variable.count})));
    draws.extents = {kept.chains, kept.per_chain()};
    if (!variable.axis.empty()) draws.extents.push_back(variable.count);
  }
  return all;
}

void Result::save(const std::filesystem::path& folder, bool overwrite) const {
  const detail::Guest guest;
  if (folder.empty()) refuse("the folder's name is empty. Give one, or . for this folder.");
  save_results(with_maps(*findings_), findings_->case_files, folder,
               detail::existing_for(overwrite, false));
}

Table Result::at(Values points, const std::string& field) const {
  detail::Columns columns;
  ask(*findings_, [&](Inversion& inversion, Log& log) {
    const detail::InverseProblem& problem = inversion.problem();
    const int number = find_field(problem, field);
    const detail::PointList list = points_for(inversion, points);
    if (findings_->results.chains) {
      const std::string prefix = number == 0 ? "" : field + '.';
      const detail::Columns all = interpolate_maps(findings_->results.fields.value().grid,
                                                   problem.report.degree.value(), list);
      for (const std::string part : {"mean", "sd", "latent_mean", "latent_sd"}) {
        const auto found =
            std::ranges::find(all, prefix + part, &detail::Columns::value_type::first);
        if (found != all.end()) columns.emplace_back(part, found->second);
      }
      return;
    }
    const detail::Posterior& posterior = posterior_of(*findings_, inversion, log);
    columns = tabulate(field_at(problem, number, list, log), posterior, inversion.options().level);
  });
  return detail::to_table(detail::Sheet(columns));
}

Array Result::draws(Values points, int count, const std::string& field) const {
  constexpr double most_values = 1e9;
  if (findings_->results.chains)
    refuse("chains keep draws only where they were asked to. List the points in output.probes.");
  if (count < 0 || count * static_cast<double>(points.size()) > most_values)
    refuse("{} draws at these points are negative or too many. Ask for fewer.", count);
  Array all;
  ask(*findings_, [&](Inversion& inversion, Log& log) {
    const detail::InverseProblem& problem = inversion.problem();
    const detail::Posterior& posterior = posterior_of(*findings_, inversion, log);
    all = to_array(whole_draws(
        posterior,
        field_at(problem, find_field(problem, field), points_for(inversion, points), log), count));
  });
  return all;
}

void Result::save_draws(const std::filesystem::path& file, int count) const {
  if (const auto& chains = findings_->results.chains) {
    const detail::Guest guest;
    return write_chains(file, *chains);
  }
  constexpr int most_draws = 1'000'000;
  if (count < 1 || count > most_draws) refuse("{} draws are outside 1 to {}.", count, most_draws);
  detail::Results::Chains drawn;
  ask(*findings_, [&](Inversion& inversion, Log& log) {
    drawn = independent_draws(inversion.problem(), posterior_of(*findings_, inversion, log), count);
  });
  const detail::Guest guest;
  write_chains(file, drawn);
}

Array Result::basis_at(Values points) const {
  Array values;
  ask(*findings_, [&](Inversion& inversion, Log& log) {
    values = to_array(modes_at(inversion.problem(), points_for(inversion, points), log));
  });
  return values;
}

Array Result::forward_matrix() const {
  Array matrix;
  ask(*findings_, [&](Inversion& inversion, Log& /*log*/) {
    matrix = to_array(detail::forward_matrix(inversion.problem()));
  });
  return matrix;
}

Result Result::update(Values values, const Hooks& hooks) const {
  const auto next = std::make_shared<Findings>();
  const auto work = [&](Inversion& inversion, Log& log) {
    const detail::InverseProblem& problem = inversion.problem();
    const detail::Comm& world = problem.grid.world;
    world.together([&] { require_values(values, *findings_->kept); });
    next->kept = findings_->kept;
    next->values.assign(values.begin(), values.end());
    world.broadcast_in_place(next->values);
    if (const double growth =
            detail::spread_of(next->values) / detail::spread_of(next->kept->first_values);
        growth > most_growth) {
      log.warn(fmt::format(
          "These readings vary {:.3g} times as much as those for which the mesh and the "
          "time-stepping were chosen, so they may not be accurate enough. Run the case with them.",
          growth));
    }
    next->lacks_maps = world.size() == 1 && !inversion.samples();
    next->results = inversion.solve(next->values, inversion.in_memory(log), !next->lacks_maps);
    close_summary(next->results.summary, log, world);
    gather_results(next->results, world);
    forget_truth(next->results);
  };
  ask(*findings_, work, hooks);
  return Result(next);
}

Table interpolate(const Maps& maps, Values points) {
  const detail::Guest guest;
  const auto dim = static_cast<int>(maps.points.extents.at(1));
  const auto count = static_cast<int>(maps.points.extents[0]);
  const bool is_sound =
      dim >= 1 && dim <= 3 && std::ssize(maps.points.values) == std::int64_t{count} * dim &&
      maps.degree >= 1 && maps.degree <= detail::highest_element_degree &&
      (maps.corners == dim + 1 || maps.corners == 1 << dim) && !maps.cells.empty() &&
      maps.cells.size() % maps.corners == 0 &&
      std::ranges::all_of(maps.cells, [&](std::int64_t v) { return v >= 0 && v < count; });
  if (!is_sound) refuse("the maps' cells do not fit their points.");
  detail::VtkGrid grid{dim, maps.corners, detail::Vector(3 * std::size_t(count)), maps.cells};
  detail::copy({maps.points.values.data(), count, dim, dim}, {grid.points.data(), count, dim, 3});
  for (const Column& map : maps.on_points) grid.point_data.push_back({map.name, map.values});
  for (const Column& map : maps.on_cells) grid.cell_data.push_back({map.name, map.values});
  detail::Columns columns;
  detail::Guest::with_petsc({}, detail::Comm(), [&] {
    columns = interpolate_maps(grid, maps.degree, detail::listed_points(points, dim));
  });
  return detail::to_table(detail::Sheet(columns));
}

}  // namespace eigenbayes
