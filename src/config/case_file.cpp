#include "config/case_file.hpp"

#include <cmath>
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
#include "core/sorted.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "io/own_files.hpp"
#include "io/table.hpp"
#include "linalg/petsc_options.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::uintmax_t most_case_bytes = 10'000'000;
constexpr std::size_t most_sections = 100;
constexpr double most_times = 1e6;

std::map<std::string, std::string> read_units(Section& root) {
  constexpr int longest = 40;
  std::map<std::string, std::string> labels;
  if (!root.has("units")) return labels;
  Section units = root.child("units", {"length", "time", "value"});
  for (const std::string& key : units.keys()) {
    const std::string& label = labels[key] = units.text(key);
    if (label != excerpt(label, longest))
      units.reject(
          key, fmt::format("must have at most {} characters, and no control character.", longest));
  }
  return labels;
}

OutputOptions read_output(Section& root, Command command, bool has_time,
                          InferenceOptions& inference) {
  Section output = root.child(
      "output", {"probes", "times", "level", "draws", "section", "keep_basis", "experiment"});
  OutputOptions options{.times = read_times(output, "times")};
  if (!has_time && !options.times.empty() && options.times.back() > 0)
    output.reject("times", "must be [0] for a steady model, which gives its one state.");
  if (command != Command::simulate) options.probes = output.table("probes");
  inference.level = output.number_or("level", inference.level, {0, 0.999999999, true});
  inference.draws = static_cast<int>(output.integer_or("draws", inference.draws, 0, 100'000));
  options.keep_basis = output.flag_or("keep_basis", true);
  for (Section& entry : output.children("section", {"from", "to"})) {
    entry.require("from", "Give the point where the section starts.");
    entry.require("to", "Give the point where the section ends.");
    options.sections.push_back({entry.numbers("from"), entry.numbers("to"), entry.origin()});
    if (options.sections.back().from == options.sections.back().to)
      entry.reject("to", "is the same point as `from`.");
    if (options.sections.size() > most_sections) {
      entry.reject("from", fmt::format("is past the limit of {} sections.", most_sections));
    }
  }
  return options;
}

ParallelOptions read_parallel(Section& root) {
  Section parallel = root.child("parallel", {"ranks_per_solve", "solver", "eigensolver"});
  ParallelOptions options;
  options.ranks_per_solve = parallel.integer("ranks_per_solve", 1, 1'000'000);
  if (const auto solver = parallel.choice("solver", {"direct", "multigrid"})) {
    options.solver = static_cast<SolverKind>(*solver);
  }
  if (parallel.choice("eigensolver", {"block", "slepc"}) == 1 || has_petsc_options("-eps_"))
    options.eigensolver = Eigensolver::slepc;
  return options;
}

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

/// Numbers are written alike however they were typed.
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
  const bool designed = (command == Command::simulate || command == Command::study) &&
                        setup.truth && setup.truth->points &&
                        std::ranges::none_of(setup.histories, &HistoryOptions::is_in_data_file);
  const bool sized =
      command == Command::basis && !fields.empty() && fields[0].covariance->given_modes();
  if (toml::table* data = table["data"].as_table(); data != nullptr && (designed || sized))
    data->erase("file");
  setup.data = read_data(root, command == Command::simulate || command == Command::check);
  read_experiment_data(root, command, setup);
  setup.data.has_histories = std::ranges::any_of(setup.histories, &HistoryOptions::is_in_data_file);
  for (DataOptions& part : setup.data.parts)
    part.has_histories = setup.data.has_histories && part.table->name() == setup.data.table->name();
  read_inference(root, setup);
  setup.functionals = read_functionals(root, declared, setup);
  setup.output =
      read_output(root, command, !setup.model.physics || setup.model.physics->traits().has_time,
                  setup.inference);
  setup.output.units = read_units(root);
  setup.parallel = read_parallel(root);
  if (setup.parallel.solver == SolverKind::multigrid && setup.model.physics &&
      setup.model.physics->traits().has_flow)
    root.child("parallel", {})
        .reject("solver",
                "needs symmetric matrices, and model.velocity makes them otherwise. Leave it out.");
  if (!setup.data.parts.empty() &&
      (command == Command::place || (setup.truth && setup.truth->points))) {
    refuse("{} cannot go with {}. Give one experiment's inputs in [model].",
           root.origin(root.has("experiment") ? "experiment" : "data"),
           command == Command::place ? "`place`, which plans the readings of one state"
                                     : "truth.points, which makes one table");
  }
  read_placement(root, command, setup);
  require_observations(root, setup, command);
  // A whole series is resolved for the answer, unless the case asks for its eigenvalues too.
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

Vector read_times(Section& section, std::string_view key) {
  Vector times;
  if (section.is_table(key)) {
    Section range = section.child(key, {"from", "to", "step"});
    constexpr const char* advice = "Give { from = 0, to = 60, step = 0.5 }, or a list.";
    const double from = range.number_or("from", 0, Bounds::non_negative());
    const double to = range.require("to", advice).number("to", {from}).value();
    const double step = range.require("step", advice).number("step", Bounds::positive()).value();
    const double steps = std::floor((to - from) / step * (1 + 1e-12));
    if (steps >= most_times)
      range.reject("step", fmt::format("makes more than {} times.", most_times));
    // Rounded as if they had been typed, so that they meet the readings' times.
    for (int k = 0; k <= steps; ++k)
      times.push_back(std::stod(fmt::format("{:.14g}", from + k * step)));
  } else {
    times = section.numbers(key, Bounds::non_negative());
  }
  return sorted_distinct(std::move(times));
}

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
