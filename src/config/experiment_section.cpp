#include "config/experiment_section.hpp"

#include "config/shared_keys.hpp"
#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// Each is a column of every solve, or a load that is located at every value of the numbers.
constexpr std::size_t most_experiments = 500;
constexpr std::size_t most_points = 5000;

BoundaryCondition read_condition(Section& boundary, const std::string& part) {
  Section entry = boundary.child(part, {"dirichlet", "neumann", "robin", "ambient"});
  entry.exclude("dirichlet", "neumann");
  entry.exclude("dirichlet", "robin");
  entry.exclude("neumann", "robin");
  if (const auto transfer = entry.field("robin")) {
    return {part, BoundaryKind::robin, entry.field_or("ambient", 0), *transfer};
  }
  const bool is_flux = entry.has("neumann");
  if (!is_flux) entry.require("dirichlet", "Give this part dirichlet, neumann or robin.");
  BoundaryCondition condition{part, is_flux ? BoundaryKind::neumann : BoundaryKind::dirichlet,
                              entry.field_or(is_flux ? "neumann" : "dirichlet", 0), Field()};
  entry.finish("without robin");
  return condition;
}

PointSource read_point(Section& entry) {
  entry.require("at", "Give its coordinates, such as [0.5, 0.2].")
      .require("strength", "Give what it adds in unit time, which for a pumped well is negative.");
  PointSource source{{}, entry.field("strength").value(), entry.origin("at")};
  for (const Field& axis : entry.fields("at")) {
    if (varies_in_space(axis))
      entry.reject(
          "at",
          "must list numbers, or expressions in unknown numbers, so it cannot use x, y or z.");
    source.at.push_back(axis.everywhere);
  }
  return source;
}

}  // namespace

BoundaryOptions read_boundary(Section& section, BoundaryOptions base) {
  if (!section.has("boundary")) return base;
  Section boundary = section.child("boundary", {});
  if (base.origin.empty()) base.conditions.clear();
  base.origin = boundary.origin();
  for (const std::string& part : boundary.keys()) {
    std::erase_if(base.conditions, [&](const BoundaryCondition& one) { return one.part == part; });
    base.conditions.push_back(read_condition(boundary, part));
  }
  return base;
}

Experiment read_experiment(Section& section, Experiment base) {
  base.source = section.field("source").value_or(base.source);
  base.boundary = read_boundary(section, std::move(base.boundary));
  if (!section.has("point_source")) return base;
  base.points.clear();
  for (Section& entry : section.children("point_source", {"at", "strength"})) {
    base.points.push_back(read_point(entry));
    if (base.points.size() > most_points)
      entry.reject("at", fmt::format("is past the limit of {} point sources.", most_points));
  }
  return base;
}

std::vector<Section> experiment_sections(Section& root) {
  std::vector<Section> all =
      root.children("experiment", {"name", "data", "source", "point_source", "boundary"});
  if (all.size() > most_experiments)
    all[most_experiments].reject(
        "name", fmt::format("is past the limit of {} experiments.", most_experiments));
  return all;
}

// A part that an experiment does not name is among its `rest`.
void align_boundaries(std::span<Experiment> experiments) {
  if (experiments.size() == 1) return;
  std::set<std::string> parts;
  for (const Experiment& experiment : experiments) {
    for (const BoundaryCondition& condition : experiment.boundary.conditions)
      parts.insert(condition.part);
  }
  for (Experiment& experiment : experiments) {
    const std::vector<BoundaryCondition> own = std::exchange(experiment.boundary.conditions, {});
    for (const std::string& part : parts) {
      auto found = std::ranges::find(own, part, &BoundaryCondition::part);
      if (found == own.end()) found = std::ranges::find(own, "rest", &BoundaryCondition::part);
      if (found == own.end()) {
        refuse("{} leaves out {}, which another experiment names. Add it{}.",
               experiment.boundary.origin, part, part == "rest" ? "" : ", or cover it with `rest`");
      }
      experiment.boundary.conditions.push_back(*found);
      experiment.boundary.conditions.back().part = part;
    }
  }
}

}  // namespace eigenbayes::detail
