#include "config/case_file.hpp"

#include <sstream>

#include "config/data_section.hpp"
#include "config/history_section.hpp"
#include "config/overrides.hpp"
#include "config/sections.hpp"
#include "config/toml_syntax.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/version.hpp"
#include "io/arviz.hpp"
#include "io/own_files.hpp"
#include "io/table.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::uintmax_t most_case_bytes = 10'000'000;
constexpr std::size_t most_functionals = 1000;
constexpr std::size_t most_sections = 100;

TruthOptions read_truth(Section& root, const Case& setup, Sign sign) {
  Section truth = root.child("truth", {"field", "points", "design", "sigma"});
  TruthOptions options;
  truth.require("field", "Give the true unknown.");
  if (truth.says("field", "prior")) {
    options.is_drawn = true;
    if (!setup.prior) truth.reject("field", "needs a [prior] table to draw from.");
  } else if (!truth.is_list("field")) {
    options.field = truth.field_or("field", 0);
  } else if (setup.prior && setup.prior->covariance->needs(1).is_piecewise) {
    options.values = truth.numbers("field", sign == Sign::any ? Bounds() : Bounds::positive());
  } else {
    truth.reject(
        "field",
        "can be a list only with the regions prior. Give a number, an expression or a table.");
  }
  options.points = truth.integer("points", 1, most_table_rows);
  options.design = truth.choice_or("design", {"grid", "random"}, Design::grid);
  options.sigma = truth.number("sigma", Bounds::non_negative());
  return options;
}

std::vector<FunctionalOptions> read_functionals(Section& root) {
  std::set<std::string> taken;
  std::vector<FunctionalOptions> functionals;
  for (Section& entry : root.children("functional", {"name", "weight", "of"})) {
    const std::string name = entry.require("name", "Give each functional a name.").text("name");
    if (const char* fault = variable_name_fault(name, taken)) entry.reject("name", fault);
    entry.require("weight", "Give the field to integrate the unknown against; 1 gives its total.");
    functionals.push_back(
        {name, entry.field_or("weight", 1),
         entry.choice_or("of", {"unknown", "latent", "state"}, Subject::unknown)});
    if (functionals.size() > most_functionals) {
      entry.reject("name", fmt::format("is past the limit of {} functionals.", most_functionals));
    }
  }
  return functionals;
}

OutputOptions read_output(Section& root, Command command, InferenceOptions& inference) {
  Section output = root.child("output", {"probes", "level", "draws", "section", "keep_basis"});
  OutputOptions options;
  if (const auto file = command == Command::simulate ? std::nullopt : output.file("probes"))
    options.probes.emplace(*file);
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
  Section parallel = root.child("parallel", {"ranks_per_solve", "solver"});
  ParallelOptions options;
  options.ranks_per_solve = parallel.integer("ranks_per_solve", 1, 1'000'000);
  if (const auto solver = parallel.choice("solver", {"direct", "multigrid"})) {
    options.solver = static_cast<SolverKind>(*solver);
  }
  return options;
}

void require_observations(Section& root, const Case& setup, Command command) {
  if (command == Command::simulate || command == Command::study) {
    root.require("truth", "Add a [truth] table with the field to simulate from.");
  }
  const bool needs_data = command != Command::basis && setup.model.physics;
  if (needs_data && !setup.data.table && !(setup.truth && setup.truth->points)) {
    refuse(
        "{} is missing. Give a table of readings, or simulate some with [truth] field and points.",
        root.child("data", {}).origin("file"));
  }
  const bool is_designed = setup.truth && setup.truth->points;
  if (is_designed && command == Command::simulate && !setup.data.is_plain()) {
    refuse(
        "{} makes a plain table, which this case could not read back. Remove it to simulate the "
        "readings of data.file, which then needs only their times or places.",
        root.child("truth", {}).origin("points"));
  }
  if (is_designed && setup.data.is_wide() && (command == Command::study || !setup.data.table) &&
      command != Command::basis) {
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
               std::vector<std::filesystem::path>& inputs) {
  Case setup;
  Section root(table, "", file, inputs,
               {"seed", "mesh", "model", "prior", "data", "truth", "inference", "functional",
                "output", "parallel", "history"});
  setup.inference.seed = root.integer_or("seed", 0, 0, INT64_MAX / 2);
  setup.mesh = read_mesh(root);
  setup.histories = read_history_options(root);
  const bool basis_will_do =
      command == Command::basis || (command == Command::check && !root.has("data"));
  if (root.has("model") || !basis_will_do) setup.model = read_model(root);
  const PhysicsTraits model =
      setup.model.physics ? setup.model.physics->traits() : PhysicsTraits{.is_linear = true};
  if (root.has("prior") || command != Command::simulate) setup.prior = read_prior(root, model);
  if (root.has("truth")) setup.truth = read_truth(root, setup, model.sign);
  // `simulate` may be about to write the file that `run` will read, and `basis` can do without.
  const bool designed = (command == Command::simulate || command == Command::study) &&
                        setup.truth && setup.truth->points &&
                        std::ranges::none_of(setup.histories, &HistoryOptions::is_in_data_file);
  const bool sized =
      command == Command::basis && setup.prior && setup.prior->covariance->given_modes();
  if (toml::table* data = table["data"].as_table(); data != nullptr && (designed || sized))
    data->erase("file");
  setup.data = read_data(root, command == Command::simulate || command == Command::check);
  setup.data.has_histories = std::ranges::any_of(setup.histories, &HistoryOptions::is_in_data_file);
  read_inference(root, model.is_linear && (!setup.prior || setup.prior->link == Link::identity),
                 setup);
  setup.functionals = read_functionals(root);
  setup.output = read_output(root, command, setup.inference);
  setup.parallel = read_parallel(root);
  require_observations(root, setup, command);
  // A whole series is resolved for the answer, unless the case asks for its eigenvalues too.
  if (!setup.prior || !setup.prior->covariance->needs(1).is_whole)
    root.child("mesh", {}).number_or("tolerance", setup.mesh.tolerance);
  flatten(table, "", setup.settings);
  return setup;
}

}  // namespace

CaseFile read_case(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                   Command command, const Comm& world) {
  std::string text;
  world.on_root([&] { text = read_file(file, most_case_bytes); });
  world.broadcast(text);
  CaseFile parsed;
  world.together([&] { parsed = parse_case(text, file, overrides, command); });
  return parsed;
}

CaseFile parse_case(const std::string& text, const std::filesystem::path& file,
                    const std::vector<std::string>& overrides, Command command) {
  const auto table = std::make_shared<toml::table>(parse_toml(text, file));
  for (const std::string& assignment : overrides) apply_override(*table, assignment);
  CaseFile parsed{.inputs = {file}};
  Case setup = interpret(*table, file, command, parsed.inputs);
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
