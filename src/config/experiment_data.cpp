#include "config/experiment_data.hpp"

#include <fmt/ranges.h>

#include "config/data_section.hpp"
#include "config/experiment_section.hpp"
#include "config/sections.hpp"

namespace eigenbayes::detail {
namespace {

enum class Of { state, unknown, latent };
constexpr std::array words{"state", "unknown", "latent"};

Of read_of(Section& data) {
  return static_cast<Of>(data.choice("of", {words.begin(), words.end()}).value_or(0));
}

std::optional<Experiment::Direct> read_direct(Section& data, const Case& setup) {
  const Of of = read_of(data);
  if (of == Of::state) {
    if (data.has("field")) data.reject("field", R"(needs of = "unknown" or "latent".)");
    return std::nullopt;
  }
  const std::vector<EquationOptions::Unknown>& unknowns = setup.model.equation->options.unknowns;
  std::vector<std::string_view> names;
  for (const auto& [name, extent] : unknowns) {
    if (extent == Extent::body) names.push_back(name);
  }
  if (names.empty()) data.reject("of", "needs an unknown field, and this case has none.");
  if (names.size() > 1)
    data.require("field", fmt::format("Say which field was read: {}.", fmt::join(names, " or ")));
  const int unknown = data.choice("field", names).value_or(0);
  if (of == Of::unknown) return {{unknown, Link::identity}};
  // A simulation may lack [prior], whose field comes first.
  if (setup.unknowns.fields.size() < names.size())
    data.reject("of", "needs [prior], whose link says what the latent field is.");
  return {{unknown, setup.unknowns.fields[unknown].link}};
}

/// Core samples have little in common with a logger's file, not even the unit of their sigma.
void inherit(Section& data, Section& from) {
  const bool is_alike =
      (read_of(data) == Of::state) == (read_of(from) == Of::state) || !data.has("file");
  data.inherit(from, [&](std::string_view key) {
    if (key == "of" || key == "field") return !data.has("file");
    return is_alike || key == "scale" || key == "missing";
  });
}

void join(DataOptions& all) {
  all.table = all.parts[0].table;
  all.infer_sigma = std::ranges::any_of(all.parts, &DataOptions::infer_sigma);
  all.infer_correlation_time = std::ranges::any_of(all.parts, &DataOptions::infer_correlation_time);
  all.offset = std::ranges::max(all.parts, {}, &DataOptions::offset).offset;
  all.correlation_time = 0;
  if (std::ranges::any_of(all.parts, &DataOptions::shares_correlation_time))
    all.correlation_time.reset();
}

/// Whether its state is one known constant, whatever the unknowns are.
bool is_at_rest(const Experiment& experiment, const EquationOptions& equation) {
  if (!experiment.source.is_zero() || !experiment.points.empty()) return false;
  std::vector<Field> levels;
  if (equation.has_time && !equation.starts_steady) {
    if (!equation.initial) return false;
    levels.push_back(*equation.initial);
  }
  if (!equation.reaction.is_zero()) levels.emplace_back(0);
  for (const BoundaryCondition& condition : experiment.boundary.conditions) {
    if (condition.kind != BoundaryKind::neumann) levels.push_back(condition.value);
    if (condition.kind == BoundaryKind::neumann && !condition.value.is_zero()) return false;
  }
  return std::ranges::all_of(levels, [&](const Field& level) {
    return level.by_region.empty() && level.everywhere.is_constant() &&
           level.everywhere({}) == levels[0].everywhere({});
  });
}

int read_shown(Section& root, const EquationOptions& equation) {
  Section output = root.child("output", {});
  if (!output.has("experiment")) {
    const auto driven = std::ranges::find_if(
        equation.experiments, [&](const Experiment& one) { return !is_at_rest(one, equation); });
    return driven == equation.experiments.end()
               ? 0
               : static_cast<int>(driven - equation.experiments.begin());
  }
  const auto found = std::ranges::find(equation.experiments.begin() + 1, equation.experiments.end(),
                                       output.text("experiment"), &Experiment::name);
  if (found == equation.experiments.end())
    output.reject("experiment", "is the name of no [[experiment]].");
  return static_cast<int>(found - equation.experiments.begin());
}

}  // namespace

bool reads_an_unknown(Section& parent) {
  if (!parent.is_table("data")) return false;
  Section data = data_section(parent);
  return read_of(data) != Of::state;
}

void read_experiment_data(Section& root, Command command, Case& setup) {
  const bool may_be_exact = command == Command::simulate || command == Command::check;
  Section common = data_section(root);
  if (!setup.model.equation) {
    if (reads_an_unknown(root)) common.reject("of", "does not apply to this kind of model.");
    if (common.has("field")) common.reject("field", R"(needs of = "unknown" or "latent".)");
    read_shown(root, {});
    return;
  }
  EquationOptions equation = setup.model.equation->options;
  equation.shown = read_shown(root, equation);
  std::vector<DataOptions> parts;
  const auto add = [&](Section& parent, int number) {
    DataOptions& part = parts.emplace_back(read_data(parent, may_be_exact));
    Section data = data_section(parent);
    Experiment& experiment = equation.experiments[number];
    experiment.direct = read_direct(data, setup);
    part.name = experiment.name;
    part.experiment = number;
    part.of = words[static_cast<int>(read_of(data))];
    if (!experiment.direct && is_at_rest(experiment, equation)) {
      setup.warnings.push_back(fmt::format(
          "{} is read as a state that nothing drives, so it says nothing of the unknowns. {}",
          data.origin("file"),
          experiment.name.empty()
              ? "It is one more table, of [model] as it stands. To replace an experiment's "
                "readings, set experiment.NAME.data.file."
              : "Give that experiment its well, source or boundary values, or say in data.of that "
                "it reads the unknown."));
    }
  };
  for (int number = 1; Section & entry : experiment_sections(root)) {
    // An experiment that only the outputs show is a forecast, and a basis can do without readings.
    const bool is_forecast = number == equation.shown && root.child("output", {}).has("experiment");
    if (entry.has("data") || (!is_forecast && command != Command::basis)) {
      if (!common.has("file"))
        entry.require("data", "Give the experiment's readings as data.file.");
      Section data = data_section(entry);
      inherit(data, common);
      data.require("file", "Give the experiment's readings.");
      add(entry, number);
      for (const char* key : {"source", "point_source", "boundary"}) {
        if (parts.back().is_direct() && entry.has(key))
          entry.reject(key, "does not apply to readings of an unknown itself. Remove it.");
      }
    }
    ++number;
  }
  if (equation.experiments[equation.shown].direct)
    root.child("output", {}).reject("experiment", "reads an unknown itself, and so has no state.");

  // The case's own table is one more, unless an experiment reads it.
  const bool is_own = setup.data.table && std::ranges::none_of(parts, [&](const DataOptions& part) {
                        return part.table.value().name() == setup.data.table->name();
                      });
  if (is_own && (equation.experiments.size() > 1 || reads_an_unknown(root))) {
    equation.experiments.push_back(equation.experiments[0]);
    add(root, static_cast<int>(equation.experiments.size()) - 1);
    std::ranges::rotate(parts, parts.end() - 1);
  } else if (parts.empty()) {
    read_direct(common, setup);
    if (reads_an_unknown(root)) common.require("file", "Give the readings of the unknown.");
  }
  if (!parts.empty()) {
    setup.data.parts = std::move(parts);
    join(setup.data);
  }
  set_equation(std::move(equation), setup);
}

}  // namespace eigenbayes::detail
