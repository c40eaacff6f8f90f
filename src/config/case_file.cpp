#include "config/case_file.hpp"

#include <sstream>

#include "config/data_section.hpp"
#include "config/experiment_data.hpp"
#include "config/functional_section.hpp"
#include "config/history_section.hpp"
#include "config/overrides.hpp"
#include "config/placement_section.hpp"
#include "config/sections.hpp"
#include "config/toml_syntax.hpp"
#include "config/truth_section.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/version.hpp"
#include "io/own_files.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::uintmax_t most_case_bytes = 10'000'000;

void require_observations(Section& root, const Case& setup, Command command) {
  if ((command == Command::simulate || command == Command::study) && !setup.truth)
    root.require("truth", "Add a [truth] table with the field to simulate from.");
  const bool needs_data =
      command != Command::basis && setup.model.physics && !is_for_placement(setup, command);
  if (needs_data && !setup.data.table && !(setup.truth && setup.truth->points)) {
    refuse(
        "{} is missing. Give a table of readings, or simulate some with [truth] field and "
        "points.{}",
        root.child("data", {}).origin("file"),
        command == Command::check
            ? " A case for `place` needs a [placement] table instead, which may be empty."
            : "");
  }
  const bool is_designed = setup.truth && setup.truth->points;
  if (is_designed && command == Command::simulate && !setup.data.is_plain()) {
    refuse(
        "{} makes a plain table, which this case could not read back. Remove it to simulate the "
        "readings of data.file, which then needs only their times or places.",
        root.child("truth", {}).origin("points"));
  }
  if (is_designed && setup.data.is_wide() && (command == Command::study || !setup.data.table) &&
      needs_data) {
    refuse("{} would take the place of data.sensors. Remove it, and give data.file with the times.",
           root.child("truth", {}).origin("points"));
  }
  for (const HistoryOptions& history : setup.histories) {
    if (command == Command::basis || setup.data.table || !history.is_in_data_file()) continue;
    refuse("{} names a column, but the case has no data.file. Give the history a file of its own.",
           history.origin);
  }
}

/// Adds each value under its dotted key. Numbers are written alike however they were typed.
void flatten(const toml::node& node, const std::string& key,
             std::map<std::string, std::string>& settings) {
  const std::string prefix = key.empty() ? "" : key + ".";
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, child] : *table)
      flatten(child, prefix + std::string(name.str()), settings);
  } else if (const toml::array* list = node.as_array()) {
    for (std::size_t i = 0; i < list->size(); ++i)
      flatten((*list)[i], prefix + std::to_string(i + 1), settings);
  } else if (node.is_floating_point()) {
    settings[key] = fmt::format("{}", node.value_or(0.0));
  } else {
    settings[key] = node.is_string() ? node.value_or(std::string())
                                     : std::to_string(node.value_or(std::int64_t{0}));
  }
}

Case interpret(toml::table& table, const std::filesystem::path& file, Command command,
               CaseInputs& inputs) {
  Case setup;
  Section root(table, "", file, inputs,
               {"seed", "mesh", "model", "prior", "data", "truth", "inference", "functional",
                "output", "parallel", "history", "unknown", "units", "placement", "experiment"});
  setup.inference.seed = root.integer_or("seed", 0, 0, INT64_MAX / 2);
  setup.mesh = read_mesh(root);
  setup.histories = read_history_options(root);
  const bool basis_will_do =
      command == Command::basis ||
      (command == Command::check && !root.has("data") && !root.has("placement"));
  const DeclaredUnknowns declared = declare_unknowns(root, setup.histories);
  if (root.has("model") || !basis_will_do) read_model(root, declared, setup);
  read_fields(root, declared, command, setup);
  const std::vector<PriorOptions>& fields = setup.unknowns.fields;
  const std::shared_ptr<const Equation> equation = setup.model.equation;
  const bool is_all_known =
      equation != nullptr && equation->options.unknowns.empty() && declared.empty();
  if (is_all_known &&
      (command == Command::run || command == Command::study || command == Command::place)) {
    refuse(
        "{} has nothing unknown, so there is nothing to infer. Add an [unknown], or leave out "
        "model.{} to infer that. `simulate` solves the model as it is.",
        root.origin("model"), equation->options.has_time ? "initial" : "conductivity");
  }
  if (root.has("truth") || (is_all_known && command == Command::simulate))
    setup.truth = read_truth(root, setup);
  // `simulate` may be about to write the file that `run` will read, and `basis` can do without.
  const bool makes_its_readings =
      (command == Command::simulate || command == Command::study) && setup.truth &&
      setup.truth->points &&
      std::ranges::none_of(setup.histories, &HistoryOptions::is_in_data_file);
  const bool knows_its_modes =
      command == Command::basis && !fields.empty() && fields[0].covariance->given_modes();
  if (toml::table* data = table["data"].as_table();
      data != nullptr && (makes_its_readings || knows_its_modes))
    data->erase("file");
  setup.data = read_data(root, command == Command::simulate || command == Command::check);
  read_experiment_data(root, command, setup);
  setup.data.has_histories = std::ranges::any_of(setup.histories, &HistoryOptions::is_in_data_file);
  for (DataOptions& part : setup.data.parts)
    part.has_histories = setup.data.has_histories && part.table->name() == setup.data.table->name();
  read_inference(root, setup);
  setup.functionals = read_functionals(root, declared, setup);
  read_output(root, command, setup);
  setup.parallel = read_parallel(root, setup.model);
  if (!setup.data.parts.empty() &&
      (command == Command::place || (setup.truth && setup.truth->points))) {
    refuse("{} cannot go with {}. Give one experiment's inputs in [model].",
           root.origin(root.has("experiment") ? "experiment" : "data"),
           command == Command::place ? "`place`, which plans the readings of one state"
                                     : "truth.points, which makes one table");
  }
  read_placement(root, command, setup);
  require_observations(root, setup, command);
  // Fills in the default. A whole series gets none: with a tolerance in its resolved case it would
  // be refined for its eigenvalues, and not only for the answer.
  if (std::ranges::none_of(fields,
                           [](const auto& field) { return field.covariance->needs(1).is_whole; }))
    root.child("mesh", {}).number_or("tolerance", setup.mesh.tolerance);
  flatten(table, "", setup.settings);
  if (command != Command::place)
    std::erase_if(setup.settings,
                  [](const auto& one) { return one.first.starts_with("placement."); });
  return setup;
}

}  // namespace

CaseFile read_case(CaseSource source, Command command, const Comm& world) {
  const bool is_a_file = !source.text;
  if (is_a_file) {
    std::string& text = source.text.emplace();
    world.on_root([&] { text = read_file(source.file, most_case_bytes); });
    world.broadcast(text);
  }
  CaseFile parsed;
  world.together([&] { parsed = parse_case(source, command); });
  if (is_a_file) parsed.inputs.push_back(source.file);
  return parsed;
}

CaseFile parse_case(const CaseSource& source, Command command) {
  const std::filesystem::path& file = source.file;
  const auto table = std::make_shared<toml::table>(parse_toml(source.text.value(), file));
  for (const std::string& assignment : source.overrides)
    apply_override(*table, assignment, source.overrides_origin);
  CaseInputs inputs{source.tables};
  Case setup = interpret(*table, file, command, inputs);
  CaseFile parsed{.inputs = std::move(inputs.files), .tables = std::move(inputs.used)};
  setup.origin = Origins([table, file](const std::string& key) {
    const toml::node* node = table->at_path(key).node();
    const std::string place = node == nullptr ? "" : place_of(*node);
    return fmt::format("{}: {}", place.empty() ? file.string() : place, key);
  });
  parsed.has_fixed_steps = setup.inference.sampler.steps.has_value();
  parsed.setup = std::make_shared<const Case>(std::move(setup));
  parsed.resolved_text = [table](const std::map<std::string, std::int64_t>& chosen) {
    toml::table resolved = *table;
    for (const auto& [key, value] : chosen)
      apply_override(resolved, fmt::format("{}={}", key, value));
    std::ostringstream out;
    out << resolved_case_heading << " (version " << version() << "), with its defaults filled in.\n"
        << "# Settings that are absent are worked out again in the same way.\n\n"
        << toml::toml_formatter(resolved.prune(), toml::format_flags::allow_unicode_strings)
        << '\n';
    return out.str();
  };
  return parsed;
}

}  // namespace eigenbayes::detail
