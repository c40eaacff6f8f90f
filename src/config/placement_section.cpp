#include "config/placement_section.hpp"

#include <fmt/ranges.h>

#include "config/shared_keys.hpp"
#include "config/unknown_section.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t longest_list = 300;

void read_candidates(Section& placement, PlacementOptions& options) {
  if (!placement.has("candidates")) return;
  if (placement.is_list("candidates") || placement.is_table("candidates"))
    placement.reject("candidates", "must name a table of points, or one boundary.");
  const std::string name = placement.words("candidates")[0];
  if (name.empty()) placement.reject("candidates", "is empty. Leave it out for the whole body.");
  // A file's name has an ending or a folder.
  if (placement.is_in_memory(name) || name.find_first_of("./\\") != std::string::npos) {
    options.candidates = placement.table("candidates");
  } else {
    options.boundary = name;
  }
}

std::string read_goal(Section& placement, const Case& setup) {
  std::vector<std::string> names;
  std::string goal = placement.has("goal") ? placement.text("goal") : std::string();
  for (const FunctionalOptions& functional : setup.functionals) {
    if (!functional.is_extreme()) {
      names.push_back(functional.name);
    } else if (functional.name == goal) {
      placement.reject("goal",
                       "is an extreme, whose sd depends on where the readings will put it. Give a "
                       "functional with average = true over the region where it may lie.");
    }
  }
  std::ranges::move(number_names(setup.unknowns), std::back_inserter(names));
  if (std::ranges::count(names, goal) > 0) return goal;
  const std::vector<PriorOptions>& fields = setup.unknowns.fields;
  if (!fields.empty() && (!placement.has("goal") || goal == "field" || goal == fields[0].name))
    return {};

  if (!fields.empty()) names.insert(names.begin(), "field");
  const std::string advice =
      names.empty() ? "Add a [[functional]], and give its name."
                    : fmt::format("Give one of: {}.",
                                  excerpt(fmt::to_string(fmt::join(names, ", ")), longest_list));
  placement.require("goal", "This case has no unknown field to be the default. " + advice);
  placement.reject("goal", "names no functional or number of this case. " + advice);
}

/// No readings exist from which to infer how precise they are.
void require_known_scales(Section& root, const Case& setup) {
  const Section data = root.child("data", {});
  if (setup.data.sigma.value_or(0) == 0) {
    refuse("{} is {}. Give the standard deviation of the new sensors' noise, as a positive number.",
           data.origin("sigma"),
           setup.data.infer_sigma ? "\"infer\""
           : setup.data.sigma     ? "0"
                                  : "missing");
  }
  if (setup.data.infer_correlation_time) {
    data.reject("correlation_time",
                "cannot be inferred before there are readings. Give a number, or leave it out.");
  }
  for (const PriorOptions& field : setup.unknowns.fields) {
    if (!field.infer_scale) continue;
    refuse("{}.scale cannot be inferred before there are readings. Give {}.sd in its place.",
           root.origin(field.key), field.key);
  }
}

}  // namespace

bool is_for_placement(const Case& setup, Command command) {
  const bool has_readings = setup.data.table || (setup.truth && setup.truth->points);
  return command == Command::place ||
         (command == Command::check && setup.placement && !has_readings);
}

void read_placement(Section& root, Command command, Case& setup) {
  if (command != Command::place && !root.has("placement")) return;
  Section placement = root.child("placement", {"candidates", "times", "goal"});
  PlacementOptions& options = setup.placement.emplace();
  read_candidates(placement, options);
  options.times = read_times(placement, "times");
  if (placement.has("times") && setup.model.physics && !setup.model.physics->traits().has_time)
    placement.reject("times", "does not apply to a steady model. Remove it.");
  // Any other command may run on a case that has no default goal.
  const bool places = is_for_placement(setup, command);
  if (places || placement.has("goal")) options.goal = read_goal(placement, setup);
  if (places) require_known_scales(root, setup);
}

}  // namespace eigenbayes::detail
